# shellcheck shell=bash
# What .ci/run installs. Each function does nothing when its work is already done.

tools=${TURNOUT_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/turnout-ci}
ollama_version=0.24.0
golangci_version=2.12.2
conda_home=$tools/ollama-$ollama_version-golangci-lint-$golangci_version
# Ray is large, and no test needs it.
requirements=(.ci/requirements.txt examples/{langgraph,python}/requirements.txt)
# Other requirements get another environment, so a package that was dropped cannot linger.
venv=$tools/python-$(cat "${requirements[@]}" | sha256sum | cut -c1-12)
system_python=$(command -v python3)

mkdir -p "$tools"
export PATH=$venv/bin:$conda_home/bin:$PATH

install_debian() {
  local pair missing=() sudo=()
  for pair in chromium:chromium qemu-aarch64:qemu-user curl:curl jq:jq openssl:openssl; do
    command -v "${pair%:*}" > /dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

install_python() {
  [[ -e $venv/complete ]] && return
  "$system_python" -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --no-compile "${requirements[@]/#/--requirement=}"
  touch "$venv/complete"
}

install_node() {
  local manifest
  for manifest in examples/*/package.json; do
    # The install script of onnxruntime-node only fetches GPU libraries, from outside npm.
    (cd "${manifest%/*}" && npm install --ignore-scripts --no-audit --no-fund --no-save)
  done
}

install_conda() {
  [[ -e $conda_home/complete ]] && return
  rm -rf "$conda_home"
  micromamba create --quiet -y -p "$conda_home" -c conda-forge "ollama=$ollama_version=cpu*" "golangci-lint=$golangci_version"
  touch "$conda_home/complete"
}

# start_ollama runs a server on a free loopback port, and sets ollama_pid and OLLAMA_HOST.
start_ollama() { # LOG
  local port
  port=$("$system_python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  export OLLAMA_HOST=127.0.0.1:$port OLLAMA_MODELS=$tools/ollama-models
  OLLAMA_NO_CLOUD=1 ollama serve &> "$1" &
  ollama_pid=$!
  curl -fs --retry 60 --retry-delay 1 --retry-connrefused -o /dev/null "http://$OLLAMA_HOST/api/version" ||
    { cat "$1"; return 1; }
}

install_ollama_models() { ../shared/peers/ollama-import all-minilm smollm2:135m; }
