# shellcheck shell=bash
# What the scripts need from the machine. They source this file, which moves to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

install_packages() {
  local as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "Please install your system's equivalent of: $*" >&2
    return 1
  fi
  [[ $EUID == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "$@" >&2
}

need_vulkan() {
  [[ $(uname) == Linux && -z ${VK_ICD_FILENAMES:-}${VK_DRIVER_FILES:-} ]] || return 0
  if ! compgen -G '/usr/share/vulkan/icd.d/*.json' >/dev/null &&
    ! compgen -G '/etc/vulkan/icd.d/*.json' >/dev/null; then
    echo "There is no Vulkan driver. Installing Mesa's, which can render without a GPU." >&2
    install_packages mesa-vulkan-drivers libvulkan1
  fi
}

# winit opens these at run time.
need_x11() {
  [[ $(uname) == Linux ]] || return 0
  if ! compgen -G '/usr/lib*/libxkbcommon-x11.so.0' >/dev/null &&
    ! compgen -G '/usr/lib/*/libxkbcommon-x11.so.0' >/dev/null; then
    echo "Installing the X11 libraries that a window needs." >&2
    install_packages libxkbcommon-x11-0 libxcursor1 libxi6 libx11-xcb1
  fi
}

# The inspector's test works a real window.
need_virtual_display() {
  [[ $(uname) == Linux ]] || return 0
  need_x11
  if ! command -v Xvfb >/dev/null || ! command -v xdotool >/dev/null; then
    echo "Installing a virtual display for the inspector's test." >&2
    install_packages xvfb xdotool
  fi
}

# One of the crates in `peers` turns on all of Bevy, audio and input devices included.
need_peer_libraries() {
  if [[ $(uname) == Linux ]] && ! pkg-config --exists alsa libudev wayland-client; then
    echo "Installing the libraries that the peers build against." >&2
    install_packages pkg-config libasound2-dev libudev-dev libwayland-dev
  fi
}
