# shellcheck shell=bash
# Shared by the scripts in tools/: where things live, and installing what is missing.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/twinlog

build_packages=(
  ca-certificates ccache cmake g++ ninja-build pkgconf libjs-chart.js
  libasio-dev libcli11-dev libfmt-dev libicu-dev libisal-dev liblz4-dev libpoco-dev librdkafka-dev libkrb5-dev
  libre2-dev libsnappy-dev libspdlog-dev libssl-dev libzstd-dev zlib1g-dev libsasl2-modules-gssapi-mit
  libjemalloc-dev libsystemd-dev libyaml-cpp-dev libzookeeper-mt-dev
)
# shellcheck disable=SC2034  # Used by the scripts that source this file.
{
  unit_test_packages=(libgmock-dev libgtest-dev)
  kafka_packages=(maven default-jdk-headless)
  # libclang-rt also has the header that the fuzzers include, and llvm names the frames of a sanitizer's report.
  lint_packages=(clang-format-22 clang-tidy-22 libclang-rt-22-dev eslint git shellcheck "${unit_test_packages[@]}")
  sanitizer_packages=(clang-22 libclang-rt-22-dev llvm-22 mold)
  test_packages=(
    "${build_packages[@]}" "${unit_test_packages[@]}" "${kafka_packages[@]}" kcat
    krb5-admin-server krb5-kdc krb5-user openssl chromium chromium-driver fonts-dejavu-core prometheus
    bash-completion binutils debootstrap dpkg-dev man-db procps systemd systemd-container zsh
    bubblewrap etcd-server iproute2 libzookeeper-java
  )
}

# Installs those of the named packages that are missing. The names are Debian's. A system without apt gets the list.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt, so nothing is installed. You need the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "Installing ${missing[*]}" >&2
  [ "$EUID" -eq 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  # Another release may lack a name. The rest is installed all the same.
  local offered=()
  for package in "${missing[@]}"; do
    if LC_ALL=C apt-cache policy "$package" | grep 'Candidate: [^(]' >/dev/null; then
      offered+=("$package")
    else
      echo "apt has no $package here; install its equivalent if a step fails for want of it" >&2
    fi
  done
  [ ${#offered[@]} -gt 0 ] || return 0
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${offered[@]}" >&2
}

# Puts a Python with the packages of requirements.txt first on PATH.
need_python() {
  local requirements=$root/tools/support/requirements.txt venv
  venv=$cache/python-$(sha256sum <"$requirements" | cut -c1-12)
  need_packages python3-venv
  mkdir -p "$cache"
  (
    flock 9
    [ ! -e "$venv/complete" ] || exit 0
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2
    touch "$venv/complete"
  ) 9>"$venv.lock"
  PATH=$venv/bin:$PATH
}

# Builds the kafka-go and KafkaJS programs of tests/interop/engine, and prints the directory that holds them.
need_other_clients() {
  local sources=$root/tests/interop/engine clients
  clients=$cache/clients-$(cat "$sources"/{kafka-go,kafkajs}/* | sha256sum | cut -c1-12)
  command -v go >/dev/null || need_packages golang-go
  command -v npm >/dev/null || need_packages nodejs npm
  mkdir -p "$clients"
  (
    flock 9
    [ ! -e "$clients/complete" ] || exit 0
    (cd "$sources/kafka-go" && CGO_ENABLED=0 go build -buildvcs=false -o "$clients/kafka-go" .)
    cp "$sources"/kafkajs/* "$clients"
    (cd "$clients" && npm install --silent --ignore-scripts --no-audit --no-fund)
    touch "$clients/complete"
  ) 9>"$clients.lock" >&2
  echo "$clients"
}

# Builds franz-go's schema registry for tests, and prints its path.
need_registry() {
  local sources=$root/tests/interop/standby/registry program
  program=$cache/registry-$(cat "$sources"/* | sha256sum | cut -c1-12)
  command -v go >/dev/null || need_packages golang-go
  mkdir -p "$cache"
  (
    flock 9
    [ -x "$program" ] || (cd "$sources" && CGO_ENABLED=0 go build -buildvcs=false -o "$program" .)
  ) 9>"$program.lock" >&2
  echo "$program"
}

# Fetches the vendors' logins of tests/interop/logins and compiles its classes, and prints their class path.
need_login_jars() {
  local sources=$root/tests/interop/logins jars classes
  jars=$cache/logins-$(sha256sum <"$sources/pom.xml" | cut -c1-12)
  classes=$jars/classes-$(cat "$sources"/*.java | sha256sum | cut -c1-12)
  need_packages "${kafka_packages[@]}"
  mkdir -p "$classes"
  (
    flock 9
    [ ! -e "$classes/complete" ] || exit 0
    mvn --batch-mode --quiet --file "$sources/pom.xml" dependency:copy-dependencies \
      "-DoutputDirectory=$jars" -DexcludeGroupIds=org.apache.kafka,org.slf4j
    javac -proc:none -cp "$("$root/tools/kafka" classpath)" -d "$classes" "$sources"/*.java
    touch "$classes/complete"
  ) 9>"$jars.lock" >&2
  echo "$classes:$jars/*"
}

# Prints a directory with helm and kube-apiserver, which Debian lacks. Needs micromamba.
need_kubernetes() {
  local prefix=$cache/kubernetes-1.34.3
  mkdir -p "$cache"
  (
    flock 9
    [ ! -e "$prefix/complete" ] || exit 0
    micromamba create --quiet --yes --no-deps --prefix "$prefix" --override-channels --channel conda-forge \
      kubernetes-helm=4.2.0 kubernetes-server=1.34.3
    touch "$prefix/complete"
  ) 9>"$prefix.lock" >&2
  echo "$prefix/bin"
}

# Fetches ahead of the tests, so that a slow download does not count against a time limit.
fetch_for_tests() {
  need_python
  need_other_clients >/dev/null
  need_registry >/dev/null
  local release
  for release in 4.3.1 4.4.0 3.9.1 3.7.2 2.8.2; do KAFKA_VERSION=$release "$root/tools/kafka" fetch; done
  need_login_jars >/dev/null
  if command -v micromamba >/dev/null; then need_kubernetes >/dev/null; fi
}

# Configures build/ with the given CMake options, on top of those that it already has.
configure() {
  need_packages "${build_packages[@]}"
  CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$root/build" --log-level=WARNING "$@" >/dev/null
}
