#include "measure/units.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char prefixes[] = "KMGT";

bool parse_size(const char *text, int64_t *size)
{
    char *rest;
    double value = strtod(text, &rest);
    if (rest == text)
        return false;
    rest += strspn(rest, " ");
    const char *prefix = *rest ? strchr(prefixes, toupper((unsigned char)*rest)) : NULL;
    if (prefix) {
        value = ldexp(value, 10 * (int)(prefix - prefixes + 1));
        rest += strcasecmp(rest + 1, "iB") == 0 ? 2 : 1;
    }
    if (*rest && strcasecmp(rest, "B") != 0)
        return false;
    if (!(value >= 0 && value <= 0x1p53) || value != floor(value))
        return false;
    *size = (int64_t)value;
    return true;
}

struct size_text size_text(int64_t bytes)
{
    struct size_text result;
    double value = (double)bytes;
    size_t steps = 0;
    for (; value >= 1024 && steps < strlen(prefixes); steps++)
        value /= 1024;
    if (steps == 0)
        snprintf(result.text, sizeof result.text, "%.0f B", value);
    else
        snprintf(result.text, sizeof result.text, "%.4g %ciB", value, prefixes[steps - 1]);
    return result;
}
