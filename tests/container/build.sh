#!/usr/bin/env bash
# Builds both targets with buildah, which needs no container engine. Run it as root.
# The base is made by mmdebstrap, once, unless BASE names an image to pull.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [ -z "${BASE:-}" ]; then
    BASE=localhost/wakegate-base
    if ! buildah inspect --type image "$BASE" >/dev/null 2>&1; then
        base=$(buildah from scratch)
        # With this machine's own certificate authorities, which a proxy may need.
        mmdebstrap --variant=minbase \
            --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
            --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
            --customize-hook='mkdir -p "$1/usr/local/share"' \
            --customize-hook='copy-in /usr/local/share/ca-certificates /usr/local/share' \
            trixie "$(buildah mount "$base")" http://deb.debian.org/debian
        buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
        buildah commit --quiet --rm "$base" "$BASE"
    fi
fi

for target in ${TARGETS:-slim chromium}; do
    # The OCI format has no health check.
    buildah build --format docker --layers --build-arg "BASE=$BASE" --target "$target" \
        --file deploy/Containerfile --tag "localhost/wakegate:$target" .
done
