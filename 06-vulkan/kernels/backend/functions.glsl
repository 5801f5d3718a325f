// Division and the elementary functions, to within a few units in the last place for every f32.
//
// Vulkan promises little of GLSL's own: exp may be off by 3 + 2|x| units, cos by 2⁻¹¹, and what
// zeros, infinities and NaNs give is undefined. It does promise that sums and products are rounded
// correctly, so these are built from those. `precise` forbids the compiler to rearrange them.
// They need element.glsl.

#define INFINITY uintBitsToFloat(0x7F800000u)
#define NAN uintBitsToFloat(0x7FC00000u)

const uint SIGN = 0x80000000u;
const float LN2_HIGH = 0.693359375, LN2_LOW = -2.12194440e-4; // the first has only 9 bits

// These look at the bits, because a GPU's arithmetic may take a subnormal number for zero.
bool is_zero(float x) {
    return (floatBitsToUint(x) & ~SIGN) == 0;
}

bool is_infinite(float x) {
    return (floatBitsToUint(x) & ~SIGN) == 0x7F800000u;
}

uint sign_bit(float x) {
    return floatBitsToUint(x) & SIGN;
}

float with_sign(float size, uint sign) {
    return uintBitsToFloat(floatBitsToUint(size) | sign);
}

// |x| is the result, which is in [1, 2), times 2^exponent.
float split(float x, out int exponent) {
    uint bits = floatBitsToUint(x) & ~SIGN;
    int lift = max(23 - findMSB(bits), 0); // for a subnormal number
    bits <<= lift;
    exponent = int(bits >> 23) - 127 - lift;
    return uintBitsToFloat(bits & 0x7FFFFFu | 0x3F800000u);
}

float two_to(int exponent) {
    return intBitsToFloat(exponent + 127 << 23);
}

// x · 2^exponent for an x near 1, in two steps, since that power itself may be out of range.
float scale(float x, int exponent) {
    exponent = clamp(exponent, -200, 200);
    precise float scaled = x * two_to(exponent / 2) * two_to(exponent - exponent / 2);
    return scaled;
}

float high_half(float x) {
    return uintBitsToFloat(floatBitsToUint(x) & ~0xFFFu);
}

// target − x·y, where the two nearly cancel. GLSL's fma may round twice, but a product of 12-bit
// halves is exact anywhere.
float residual(float target, float x, float y) {
    float x_high = high_half(x), y_high = high_half(y);
    precise float x_low = x - x_high, y_low = y - y_high;
    precise float rest = target - x_high * y_high - x_high * y_low - x_low * y_high - x_low * y_low;
    return rest;
}

// One step of Newton's method mends the GPU's estimate, so that 6 / 3 is exactly 2. Half of the
// inverse's bits do for that step. Given all, Mesa 26 factors it out of the sum despite `precise`.
float gr_divide(float a, float b) {
    int a_exponent, b_exponent;
    float top = split(a, a_exponent), bottom = split(b, b_exponent);
    precise float inverse = 1 / bottom, estimate = top * inverse;
    precise float quotient = estimate + residual(top, estimate, bottom) * high_half(inverse);
    bool huge = is_infinite(a) || is_zero(b), tiny = is_zero(a) || is_infinite(b);
    if (is_nan(a) || is_nan(b) || (huge && tiny))
        return NAN;
    float size = huge ? INFINITY : tiny ? 0 : scale(quotient, a_exponent - b_exponent);
    return with_sign(size, sign_bit(a) ^ sign_bit(b));
}

float gr_sqrt(float x) {
    if (is_zero(x) || floatBitsToUint(x) >= 0x7F800000u) // which takes in the negative numbers
        return is_zero(x) || sign_bit(x) == 0 ? x : NAN;
    int exponent;
    float square = split(x, exponent);
    square *= two_to(exponent & 1);
    precise float inverse = inversesqrt(square), estimate = square * inverse;
    precise float root = estimate + residual(square, estimate, estimate) * high_half(inverse / 2);
    return root * two_to(exponent >> 1);
}

// eˣ is 2ⁿ · (1 + the result): x = n·ln 2 + r with a small r, and Taylor's series gives eʳ − 1.
float reduced_exp(float x, out int n) {
    float whole = roundEven(x * 1.44269504);
    n = int(whole);
    precise float r = x - whole * LN2_HIGH - whole * LN2_LOW;
    precise float tail = 1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040)));
    precise float sum = r + r * r * (0.5 + r * (1.0 / 6 + r * tail));
    return sum;
}

float gr_exp(float x) {
    int n;
    precise float near_one = 1 + reduced_exp(clamp(x, -110, 90), n);
    return is_nan(x) ? x : scale(near_one, n);
}

// With s = f / (2 + f), ln(1 + f) = 2·(s + s³/3 + s⁵/5 + ...), and 2s = f − s·f.
float gr_log(float x) {
    if (is_zero(x) || floatBitsToUint(x) >= 0x7F800000u)
        return is_zero(x) ? -INFINITY : sign_bit(x) == 0 ? x : NAN;
    int exponent;
    float fraction = split(x, exponent);
    bool high = fraction > 1.41421356;
    precise float f = (high ? fraction * 0.5 : fraction) - 1, n = exponent + int(high);
    precise float s = f / (2 + f), z = s * s;
    precise float tail = z * (2.0 / 3 + z * (2.0 / 5 + z * (2.0 / 7 + z * (2.0 / 9))));
    precise float sum = n * LN2_HIGH + (f - (s * (f - tail) - n * LN2_LOW));
    return sum;
}

// With t = e²ˣ − 1 it is t / (t + 2), in which nothing cancels near 0. From 9.1 on, it rounds to 1.
float gr_tanh(float x) {
    int n;
    float rest = reduced_exp(2 * min(abs(x), 9.1), n);
    precise float t = two_to(n) * rest + (two_to(n) - 1), ratio = min(t / (t + 2), 1);
    return is_nan(x) ? x : with_sign(abs(x) < 9.1 ? ratio : 1, sign_bit(x));
}

// Taylor's series below 1, and from there formula 7.1.26 of Abramowitz and Stegun.
float gr_erf(float x) {
    const float series[] = {1.0, -1.0 / 3, 1.0 / 10, -1.0 / 42, 1.0 / 216, -1.0 / 1320, 1.0 / 9360,
                            -1.0 / 75600, 1.0 / 685440, -1.0 / 6894720, 1.0 / 76204800};
    const float fit[] = {0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429};
    precise float size = min(abs(x), 5), square = size * size, t = 1 / (1 + 0.3275911 * size);
    precise float near = 0, far = 0;
    // The driver unrolls these. Asked to, glslc would drop the `precise`.
    for (int n = series.length() - 1; n >= 0; n--)
        near = near * square + series[n];
    for (int n = fit.length() - 1; n >= 0; n--)
        far = (far + fit[n]) * t;
    int exponent; // x may be subnormal where the result is not
    precise float fraction = 1.12837917 * split(x, exponent) * near;
    precise float value = size < 1 ? scale(fraction, exponent) : 1 - far * gr_exp(-square);
    return is_nan(x) ? x : with_sign(value, sign_bit(x));
}

// The fraction of a turn that |x| ≥ 2⁻⁹ comes to, in steps of 2⁻⁶⁴. x is a whole number times a
// power of two, so the earlier bits of 1/2π only add whole turns, and 64 bits of it are enough.
uint64_t turns_of(float x) {
    const uint inverse[] = {0, 0x28BE60DBu, 0x9391054Au, 0x7F09D5F4u, 0x7D4D3770u, 0x36D8A566u,
                            0x4F10E410u};
    uint bits = floatBitsToUint(x), first = max(bits >> 23 & 255, 118) - 118;
    uint word = first / 32, shift = first % 32;
    uint64_t window = (uint64_t(inverse[word]) << 32 | inverse[word + 1]) << shift |
                      uint64_t(inverse[word + 2]) << shift >> 32;
    return window * (bits & 0x7FFFFFu | 0x800000u);
}

// Taylor's series for the cosine or the sine, around the nearest quarter turn.
float gr_cos(float x) {
    uint64_t turns = turns_of(x);
    bool small = abs(x) < 0.785;
    uint quarter = small ? 0 : uint(turns + (1UL << 61) >> 62);
    precise float r = small ? x : float(int(uint(turns >> 30))) * (1.57079633 / 4294967296.0);
    precise float z = r * r;
    precise float cosine = 1 - z * (0.5 - z * (1.0 / 24 - z * (1.0 / 720 - z * (1.0 / 40320))));
    precise float sine =
        r - r * z * (1.0 / 6 - z * (1.0 / 120 - z * (1.0 / 5040 - z * (1.0 / 362880))));
    float value = quarter % 2 == 0 ? cosine : sine;
    return is_nan(x) || is_infinite(x) ? NAN : quarter == 1 || quarter == 2 ? -value : value;
}
