# shellcheck shell=bash
# What the scripts need from the machine. They source this file, which moves to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Drivers and compilers that the scripts install for themselves.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/bevy_shadecraft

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

# Selects a software driver: `mesa` for Mesa 26, `system` for the machine's own, or `swiftshader`.
use_driver() {
  case $1 in
  mesa)
    compgen -G "$cache/mesa/share/vulkan/icd.d/lvp*" >/dev/null ||
      micromamba create --yes --quiet --prefix "$cache/mesa" --channel conda-forge 'mesa-lavapipe=26' >&2
    VK_DRIVER_FILES=$(echo "$cache"/mesa/share/vulkan/icd.d/lvp*)
    ;;
  swiftshader)
    need_chromium
    VK_DRIVER_FILES=/usr/lib/chromium/vk_swiftshader_icd.json
    ;;
  system)
    unset VK_DRIVER_FILES
    need_vulkan
    return
    ;;
  *)
    echo "There is no driver '$1'. Choose mesa, system or swiftshader." >&2
    return 1
    ;;
  esac
  ldconfig -p | grep libvulkan.so.1 >/dev/null || install_packages libvulkan1
  export VK_DRIVER_FILES
}

# With no GPU, Mesa 26 is quicker than Debian's, and has the bindless textures that desktop GPUs use.
use_best_driver() {
  if [[ $(uname) == Linux && -z ${VK_ICD_FILENAMES:-}${VK_DRIVER_FILES:-} ]] &&
    [[ ! -e /dev/dri && ! -e /dev/nvidiactl ]] && command -v micromamba >/dev/null; then
    use_driver mesa
  else
    need_vulkan
  fi
}

# wgpu then turns on the layer and its checks of synchronisation, and logs what they find. Debian's layer is
# older than Mesa 26, and reports the extensions that it does not know.
use_validation_layer() {
  export VK_LAYER_PATH=$cache/validation/share/vulkan/explicit_layer.d WGPU_VALIDATION=1 WGPU_DEBUG=1
  [[ -d $VK_LAYER_PATH ]] ||
    micromamba create --yes --quiet --prefix "$cache/validation" --channel conda-forge \
      'vulkan-validation-layers=1.4' >&2
  export LD_LIBRARY_PATH=$cache/validation/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

need_chromium() {
  command -v chromium >/dev/null || install_packages chromium
}

# Puts a Rust that can build for wasm32 on the PATH, and gives it a folder of its own to build in.
use_wasm_rust() {
  export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/web
  [[ ! -d $(rustc --print target-libdir --target wasm32-unknown-unknown) ]] || return 0
  if command -v micromamba >/dev/null; then
    [[ -x $cache/rust/bin/rustc ]] ||
      micromamba create --yes --quiet --prefix "$cache/rust" --channel conda-forge \
        'rust=1.96' 'rust-std-wasm32-unknown-unknown=1.96' >&2
    PATH=$cache/rust/bin:$PATH
  else
    rustup target add wasm32-unknown-unknown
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

# Runs a command on a Wayland display of its own, which needs no screen.
on_wayland() (
  command -v weston >/dev/null || install_packages weston
  XDG_RUNTIME_DIR=$(mktemp -d)
  export XDG_RUNTIME_DIR WAYLAND_DISPLAY=shadecraft
  weston --backend=headless-backend.so --socket="$WAYLAND_DISPLAY" --idle-time=0 >/dev/null 2>&1 &
  trap 'kill $!; rm -rf "$XDG_RUNTIME_DIR"' EXIT
  until [[ -S $XDG_RUNTIME_DIR/$WAYLAND_DISPLAY ]]; do
    kill -0 $! || exit
    sleep 0.1
  done
  env -u DISPLAY "$@"
)

# For tests that work a real window.
need_virtual_display() {
  [[ $(uname) == Linux ]] || return 0
  need_x11
  if ! command -v Xvfb >/dev/null || ! command -v xauth >/dev/null || ! command -v xdotool >/dev/null; then
    echo "Installing a virtual display." >&2
    install_packages xvfb xauth xdotool
  fi
}

# The crate that `peers` measures turns on all of Bevy, audio and input devices included.
need_peer_libraries() {
  if [[ $(uname) == Linux ]] && ! pkg-config --exists alsa libudev wayland-client; then
    echo "Installing the libraries that the peers build against." >&2
    install_packages pkg-config libasound2-dev libudev-dev libwayland-dev
  fi
}

# Runs a command that builds as a game builds its dependencies, Bevy and this crate alike.
like_a_game() {
  CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false CARGO_PROFILE_DEV_OVERFLOW_CHECKS=false "$@"
}
