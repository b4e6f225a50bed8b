#!/bin/sh
# Installs what Qt, software OpenGL and a virtual screen need on Debian and Ubuntu, or names what is missing.
set -eu
[ "$(uname)" = Linux ] || exit 0

packages="xvfb xauth libgl1 libegl1 libgl1-mesa-dri libglx-mesa0 libfontconfig1 fonts-dejavu-core libdbus-1-3
libglib2.0-0 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0
libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 libxcb-xfixes0"
python3 -c "import ensurepip" 2>/dev/null || packages="$packages python3-venv"

if ! command -v dpkg-query >/dev/null; then
    command -v xvfb-run >/dev/null || echo "Install your system's equivalents of:" $packages >&2
    exit 0
fi

missing=""
for package in $packages; do
    # Newer releases add t64 to some names.
    dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null | grep -q "ok installed" ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ]; then
    echo "System libraries are missing. Install them with: sudo apt-get install$missing" >&2
    exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing
