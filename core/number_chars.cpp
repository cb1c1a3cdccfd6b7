extern "C" {
#include "core/number_chars.h"
}

#include <charconv>
#include <cmath>

namespace
{

template <typename Real> size_t shortest(char *out, Real value)
{
    double size = std::fabs(value);
    bool plain = size == 0 || (size >= 1e-7 && size < 0x1p53);
    auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
    return std::to_chars(out, out + GS_NUMBER_CHARS, value, format).ptr - out;
}

} // namespace

double gs_chars_to_double(const char *text, size_t size)
{
    double value = NAN;
    std::from_chars(text + (*text == '+'), text + size, value);
    return value;
}

size_t gs_chars_from_double(char *out, double value)
{
    return shortest(out, value);
}

size_t gs_chars_from_float(char *out, float value)
{
    return shortest(out, value);
}

size_t gs_chars_rounded(char *out, double value, int significant_digits)
{
    auto format = std::chars_format::scientific;
    char *end = out + GS_NUMBER_CHARS;
    return std::to_chars(out, end, value, format, significant_digits - 1).ptr - out;
}
