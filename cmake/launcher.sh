#!/bin/sh
# The libraries look for data, settings and plug-ins where they were built, some of them before
# main(). Here that folder is missing, or belongs to anyone, so each is pointed elsewhere.
bundle=$(dirname "$(readlink -f "$0")")/../lib/geosluice
export PROJ_DATA="${PROJ_DATA:-$bundle/proj}" GDAL_DATA="${GDAL_DATA:-$bundle/gdal}"
export GDAL_DRIVER_PATH=disable GDAL_CONFIG_FILE="${GDAL_CONFIG_FILE:-/dev/null}"
export SASL_PATH="$bundle/sasl2" KRB5_CONFIG="${KRB5_CONFIG:-/etc/krb5.conf}" GSS_MECH_CONFIG=/dev/null
export GNUTLS_SYSTEM_PRIORITY_FILE="${GNUTLS_SYSTEM_PRIORITY_FILE:-/dev/null}"
export OPENSSL_CONF="${OPENSSL_CONF:-/dev/null}" OPENSSL_MODULES="$bundle"

# Whom to trust is for the machine to say: Debian's place, and then Red Hat's.
for authorities in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt; do
    [ ! -r $authorities ] || export SSL_CERT_FILE="${SSL_CERT_FILE:-$authorities}"
done
exec "$bundle/geosluice" "$@"
