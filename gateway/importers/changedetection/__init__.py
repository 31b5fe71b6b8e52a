"""Reading a changedetection.io datastore."""
