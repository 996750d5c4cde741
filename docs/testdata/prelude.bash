# shellcheck shell=bash
# Runs before the shell blocks of a page. It keeps their commands on this machine and
# quick; development.md lists the substitutions. commands_test.go sets the DOCS_ variables.
set -eEuo pipefail
trap 'echo "exit $? from: $BASH_COMMAND" >&2' ERR
trap 'stop_server; remove_model' EXIT

server_pid=
server_url=
tools_url=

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
      train:*.csv) if [[ -e $arg && " $* " == *" --tune "* ]]; then arg=$DOCS_INPUTS/few.csv; fi ;;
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
  elif [[ ${1-} == delegate ]]; then
    # A run gets one step, so it may stop at that limit.
    "$DOCS_BIN/turnout" "${args[@]}" 2> .hops || true
    cat .hops
    grep -Eq '^Status (done|step_limit)' .hops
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

# The example teams' model is made from the small one, under a name that replaces nobody's own.
team_model=turnout-docs-test-$$
created=

shrink_teams() {
  sed -i.old "s/smollm2:1\.7b/smollm2:135m/; s/smollm2-tools/$team_model/; s/max_tokens: .*/max_tokens: 12/" examples/teams/{Modelfile,*.yaml}
}

remove_model() { if [[ $created ]]; then command ollama rm "$team_model"; fi; }

ollama() {
  case "$1 ${2-}" in
    "pull "*) ;; # The models that stand in for the others are already there.
    "create smollm2-tools") command ollama create "$team_model" "${@:3}" && created=1 ;;
    *) refuse ollama "$@" ;;
  esac
}

# The LangGraph example gets free ports, and a request that goes through the router, the tool and the model.
python() {
  local port
  case $1 in
    tool_server.py)
      port=$(command python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
      command python "$@" "$port" &> .tools.log &
      tools_url=http://127.0.0.1:$port/mcp
      until command curl --silent --output /dev/null "http://127.0.0.1:$port/"; do
        kill -0 $!
        sleep 0.1
      done
      ;;
    chat.py)
      command python "$@" --router "$server_url" --tools "$tools_url" --ollama "$DOCS_OLLAMA" --model smollm2:135m <<< 'where is my order 2077' | tee .chat
      grep -q '^Route: live shop data' .chat
      ;;
    *) command python "$@" ;;
  esac
}

# make_checkout gives scripts/release a repository of its own, and has it call the go function below.
make_checkout() {
  unset "${!GIT_@}" VERSION DIST
  export GIT_CONFIG_GLOBAL=/dev/null
  cp -R "$DOCS_ROOT"/{LICENSE,README.md,docs,scripts} .
  git init --quiet
  git -c user.name=test -c user.email=test@localhost commit --quiet --allow-empty --message test
  export -f go
}

sudo() {
  [[ $1 == install && $# == 3 ]] || refuse sudo "$@"
  install -d ".root$3"
  install "$2" ".root$3"
}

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
    # These three are for scripts/release, whose builds take minutes. It packs a script that calls turnout.
    "env "*) command go "$@" ;;
    "list -C") command go list -C "$DOCS_ROOT" "${@:4}" ;;
    "build -C")
      [[ $* =~ \ -o\ ([^ ]+) ]] && mkdir "${BASH_REMATCH[1]}"
      printf '#!/bin/sh\nexec "%s/turnout" "$@"\n' "$DOCS_BIN" > "${BASH_REMATCH[1]}/turnout"
      chmod +x "${BASH_REMATCH[1]}/turnout"
      ;;
    *) refuse go "$@" ;;
  esac
}
