# The dashboard's packages and checks. Sourced after deps.sh.

web=$root/serve/web

# Keeps .deps/web equal to the lock file, and links it to where the tools look for it.
need_web() { locked web install_with_npm; }

install_with_npm() {
    local installed=$deps/web
    if ! cmp -s "$web/package-lock.json" "$installed/.installed"; then
        need_command npm nodejs=22
        say "Installing the dashboard's packages with npm"
        mkdir -p "$installed"
        cp "$web"/{package.json,package-lock.json,.npmrc} "$installed"
        (cd "$installed" && npm ci --include=dev --loglevel=error >&2)
        cp "$web/package-lock.json" "$installed/.installed"
    fi
    [[ -L $web/node_modules ]] || ln -sfn ../../.deps/web/node_modules "$web/node_modules"
}

# check_web [--write]
check_web() {
    need_web
    need_command npm nodejs=22
    (cd "$web" && npx biome check --error-on-warnings "$@" && npx tsc)
}
