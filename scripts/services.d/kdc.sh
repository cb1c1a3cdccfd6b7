# Debian's Kerberos KDC, with a realm and a TLS certificate of its own. The servers of a set in
# which it has been started are secured, and are named `localhost`.

kdc=$state/kdc
realm=GEOSLUICE.TEST

is_secured() { [[ -d $kdc ]]; }
tell_java() { java_options+=("-Djava.security.krb5.conf=$kdc/krb5.conf"); }
! is_secured || tell_java

kdc_processes() { echo server; }

kdc_addresses() {
    echo "KRB5_CONFIG=$kdc/krb5.conf"
    echo "KEYTAB=$kdc/alice.keytab"
    echo "BRIEF_KEYTAB=$kdc/brief.keytab"
    echo "CA_FILE=$kdc/certificate.pem"
}

# Unpacked and not installed, since the packages would write to /etc and start a KDC of their own.
need_kdc() { need_unpacked kdc krb5-{kdc,admin-server}; }

# Prints the arguments of `env` under which the KDC's programs run.
kdc_environment() {
    printf '%s\n' "PATH=$deps/kdc/usr/sbin:$PATH" "KRB5_CONFIG=$kdc/krb5.conf" \
        "KRB5_KDC_PROFILE=$kdc/kdc.conf" "LD_LIBRARY_PATH=$(echo "$deps"/kdc/usr/lib/*-linux-gnu)"
}

found_realm() {
    env "$@" kdb5_util create -s -P "$SRANDOM$SRANDOM"
    env "$@" kadmin.local <<EOF
$(printf 'addprinc -randkey %s\n' {hdfs,HTTP,kafka,hive}/localhost)
ktadd -k "$kdc/servers.keytab" $(echo {hdfs,HTTP,kafka,hive}/localhost)
addprinc -randkey +requires_preauth alice
ktadd -k "$kdc/alice.keytab" alice
addprinc -randkey +requires_preauth -maxlife "6 seconds" brief
ktadd -k "$kdc/brief.keytab" brief
EOF
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
        -subj /CN=localhost -addext subjectAltName=DNS:localhost \
        -keyout "$kdc/key.pem" -out "$kdc/certificate.pem"
    openssl pkcs12 -export -inkey "$kdc/key.pem" -in "$kdc/certificate.pem" \
        -passout pass:geosluice -out "$kdc/keystore.p12"
}

kdc_launch() {
    local environment file
    need_kdc
    need_apt openssl
    chmod 700 "$kdc"
    tell_java
    mapfile -t environment < <(kdc_environment)
    for file in krb5.conf kdc.conf; do
        fill $file FOLDER="$kdc" REALM=$realm PORT="$(port kdc/server-kerberos)" \
            PLUGINS="$(echo "$deps"/kdc/usr/lib/*-linux-gnu/krb5/plugins)" >"$kdc/$file"
    done
    [[ -f $kdc/keystore.p12 ]] || found_realm "${environment[@]}" >"$kdc/tool.log" 2>&1 ||
        die "cannot found the realm:"$'\n'"$(tail -n 20 "$kdc/tool.log")"
    launch_program kdc/server "${environment[@]}" -- krb5kdc -n
}

kdc_await() { await kdc grep -q 'commencing operation' "$kdc/server.log"; }

# secured TEMPLATE NAME=VALUE...: as `fill`, but prints nothing in a set that is not secured.
secured() { ! is_secured || fill "$1" KDC="$kdc" REALM=$realm "${@:2}"; }
