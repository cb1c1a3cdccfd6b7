# MinIO, with one bucket: `warehouse`.

s3_processes() { echo server; }

s3_addresses() {
    echo "S3_ENDPOINT=http://127.0.0.1:$(port s3/server-http)"
    echo "S3_ACCESS_KEY=geosluice"
    echo "S3_SECRET_KEY=$(<"$state/s3/secret")"
}

s3_launch() {
    local folder=$state/s3
    need_conda minio minio-server=2025.01.20.14.49.07
    [[ -s $folder/secret ]] || (umask 077 && head -c 30 /dev/urandom | base64 >"$folder/secret")
    mkdir -p "$folder/data/warehouse"
    launch_program s3/server "PATH=$deps/minio/bin:$PATH" "HOME=$folder" MINIO_ROOT_USER=geosluice \
        "MINIO_ROOT_PASSWORD_FILE=$folder/secret" MINIO_UPDATE=off MINIO_BROWSER=off -- \
        minio server --address "127.0.0.1:$(port s3/server-http)" "$folder/data"
}

s3_await() { await s3 ask "http://127.0.0.1:$(port s3/server-http)/minio/health/cluster"; }
