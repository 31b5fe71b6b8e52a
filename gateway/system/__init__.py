"""Running under a service manager: installing the service, and reporting to systemd."""
