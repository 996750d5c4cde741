# shellcheck shell=bash
# Runs before the shell blocks of a page. It keeps their commands on this machine and
# quick; development.md lists the substitutions. commands_test.go sets the DOCS_ variables.
set -eEuo pipefail
trap 'echo "exit $? from: $BASH_COMMAND" >&2' ERR
trap stop_server EXIT

server_pid=
server_url=

stop_server() {
  [[ $server_pid ]] || return 0
  kill "$server_pid"
  wait "$server_pid"
  server_pid=
}

start_server() {
  stop_server
  : > .server.json
  "$DOCS_BIN/turnout" "$@" --addr 127.0.0.1:0 --json >> .server.json &
  server_pid=$!
  until server_url=$(grep -o 'http://[0-9.:]*' .server.json); do
    kill -0 "$server_pid"
    sleep 0.05
  done
}

# substitute sets args to its arguments, with the tests' Ollama in place of every service.
substitute() {
  local arg flag= model llm= openai=
  args=()
  for arg; do
    model=smollm2:135m
    if [[ $flag == --embedder ]]; then model=all-minilm; fi
    case $flag:$arg in
      --llm:ollama:* | --llm:openai:* | --embedder:ollama:* | --embedder:openai:*)
        if [[ $arg == openai:* ]]; then openai=1; fi
        if [[ $flag == --llm ]]; then llm=1; fi
        arg=${arg%%:*}:$model
        ;;
      --base-url:*) arg=$DOCS_OLLAMA/v1 ;;
    esac
    args+=("$arg")
    flag=$arg
  done
  if [[ $openai ]]; then args+=(--base-url "$DOCS_OLLAMA/v1"); fi
  if [[ $llm && $1 == bench ]]; then args+=(--llm-rows 1); fi
}

turnout() {
  local args
  substitute "$@"
  if [[ ${1-} == serve && " $* " != *" --mcp "* && " $* " != *" --help "* ]]; then
    start_server "${args[@]}"
  else
    OLLAMA_HOST=$DOCS_OLLAMA "$DOCS_BIN/turnout" "${args[@]}"
  fi
}

curl() {
  local arg args=()
  for arg; do
    if [[ $arg =~ ^(http://)?(localhost|127\.0\.0\.1):8080(.*) ]]; then arg=${server_url:?no server is running}${BASH_REMATCH[3]}; fi
    args+=("$arg")
  done
  command curl --silent --show-error --fail-with-body "${args[@]}"
}

refuse() {
  echo "'$*' cannot run in this test: put '<!-- not run: REASON -->' above its block" >&2
  return 1
}

# The models that stand in for the others are already there.
ollama() { [[ $1 == pull ]] || refuse ollama "$@"; }

# Installing passes only if the environment already has what is asked for.
pip() { PIP_NO_INDEX=1 command pip "$@" --dry-run --quiet; }
npm() { [[ $* == install && -d node_modules ]] || refuse npm "$@"; }

# The scratch folder is no checkout, so programs are built in the real one.
go() {
  local program=$PWD/.built/program
  case "$1 ${2-}" in
    "run ./"*)
      command go build -C "$DOCS_ROOT" -ldflags=-w -o "$program" "$2"
      "$program" "${@:3}"
      ;;
    "build ./"*) command go build -C "$DOCS_ROOT" -ldflags=-w -o "$PWD/" "${@:2}" ;;
    "install ./"*) GOBIN=$PWD/.built command go install -C "$DOCS_ROOT" -ldflags=-w "${@:2}" ;;
    *) refuse go "$@" ;;
  esac
}
