#include <math.h>

#include "report/words.h"

static int decimals_for(double value)
{
    return value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
}

static const char *three_digits(Arena *arena, double value, const char *unit)
{
    return arena_format(arena, "%.*f %s", decimals_for(value), value, unit);
}

const char *time_text(Arena *arena, double microseconds)
{
    if (microseconds < 999.5) return three_digits(arena, microseconds, "us");
    if (microseconds < 999.5e3) return three_digits(arena, microseconds / 1e3, "ms");
    return three_digits(arena, microseconds / 1e6, "s");
}

const char *count_text(Arena *arena, double count)
{
    count = round(count);
    if (count >= 999.5e6) return three_digits(arena, count / 1e9, "G");
    if (count >= 1e6) return three_digits(arena, count / 1e6, "M");
    if (count >= 1e3) return arena_format(arena, "%.0f,%03.0f", floor(count / 1e3), fmod(count, 1e3));
    return arena_format(arena, "%.0f", count);
}

const char *row_time_text(const Row *row, double microseconds, Arena *arena)
{
    double clock_mhz = row->prediction.clock_mhz;
    return is_toy_clock(clock_mhz) ? counted(arena, microseconds * clock_mhz, "cycle")
                                   : time_text(arena, microseconds);
}

const char *bytes_text(Arena *arena, double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    if (bytes < 8192) return arena_format(arena, "%s B", count_text(arena, bytes));
    size_t unit = 0;
    for (bytes /= 1024; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++) bytes /= 1024;
    return bytes == floor(bytes) ? arena_format(arena, "%.0f %s", bytes, units[unit])
                                 : three_digits(arena, bytes, units[unit]);
}

const char *percent_text(Arena *arena, double share)
{
    double tenths = round(1000 * share);
    return arena_format(arena, "%.*f%%", fabs(tenths) < 100 && fmod(tenths, 10) != 0, tenths / 10 + 0.0);
}

const char *ratio_text(Arena *arena, double ratio)
{
    return arena_format(arena, "%.*fx", decimals_for(ratio), ratio);
}

const char *counted(Arena *arena, double count, const char *noun)
{
    return arena_format(arena, "%s %s%s", count_text(arena, count), noun, round(count) == 1 ? "" : "s");
}
