/* The portable bitmap, graymap and pixmap: P1, P2 and P3 in text, and P4, P5 and P6 in bytes. */
#include <ctype.h>

#include "plugins/image/codec.h"

enum { BITMAP, GRAYMAP, PIXMAP, KINDS };
enum { END = -1, MOST_DIGITS = 18 };

static int peek(const decoding *d) {
    return d->position < d->length ? d->bytes[d->position] : END;
}

static int take(decoding *d) {
    return d->position < d->length ? d->bytes[d->position++] : END;
}

/* Skips white space and comments first. END if no number follows. */
static int64_t read_number(decoding *d, int most_digits) {
    for (bool in_comment = false; peek(d) != END; take(d)) {
        in_comment = peek(d) == '#' || (in_comment && peek(d) != '\n' && peek(d) != '\r');
        if (!in_comment && !isspace(peek(d)))
            break;
    }
    int64_t number = isdigit(peek(d)) ? 0 : END;
    while (most_digits-- > 0 && isdigit(peek(d)))
        number = 10 * number + take(d) - '0';
    return number;
}

/* A row of bits begins a new byte. */
static int64_t read_sample(decoding *d, int kind, int64_t top, int64_t column) {
    if (kind < KINDS)
        return read_number(d, kind == BITMAP ? 1 : MOST_DIGITS);
    if (kind == KINDS + BITMAP)
        return column % 8 == 0 && take(d) == END
                   ? END
                   : d->bytes[d->position - 1] >> (7 - column % 8) & 1;
    int high = top > UINT8_MAX ? take(d) : 0, low = take(d);
    return low == END ? END : high << 8 | low;
}

bool plait_decode_image(decoding *d) {
    take(d);
    int kind = take(d) - '1';
    if (kind < 0 || kind >= 2 * KINDS)
        return false;
    int64_t width = read_number(d, MOST_DIGITS), height = read_number(d, MOST_DIGITS);
    int64_t top = kind % KINDS == BITMAP ? 1 : read_number(d, MOST_DIGITS);
    if (top < 1 || top > UINT16_MAX || !isspace(take(d)))
        return false;
    uint8_t *pixels = d->canvas(d, width, height);
    for (int64_t i = 0, sample = 0; pixels && i < width * height; i++)
        for (int channel = 0; channel < 3; channel++) {
            if (channel == 0 || kind % KINDS == PIXMAP)
                sample = read_sample(d, kind, top, i % width);
            if (sample < 0 || sample > top)
                return false;
            int64_t light = kind % KINDS == BITMAP ? !sample : sample;
            pixels[i * PIXEL_BYTES + channel] = (light * UINT8_MAX + top / 2) / top;
        }
    return pixels;
}
