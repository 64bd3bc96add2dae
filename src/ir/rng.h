/* Random numbers without a state, for the host and for devices: Philox4x32-10, from Salmon, Moraes,
 * Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).
 * The includer defines FUNCTION and `uint64`. */

/* Word `position` of a sequence. */
FUNCTION unsigned philox(uint64 seed, unsigned sequence, uint64 position)
{
    unsigned a = (unsigned)position, b = (unsigned)(position >> 32), c = sequence, d = 0;
    for (unsigned i = 0; i < 10; i++) {
        const uint64 first = (uint64)0xd2511f53U * a, second = (uint64)0xcd9e8d57U * c;
        a = (unsigned)(second >> 32) ^ b ^ ((unsigned)seed + i * 0x9e3779b9U);
        b = (unsigned)second;
        c = (unsigned)(first >> 32) ^ d ^ ((unsigned)(seed >> 32) + i * 0xbb67ae85U);
        d = (unsigned)first;
    }
    return a;
}
