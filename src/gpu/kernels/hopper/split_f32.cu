/* Products of floats that lie in PARTS parts, as gpu/contract/split_f32.c leaves them.
 *
 * Tensor cores truncate as they add. So the smallest products of parts come first, and only those
 * of one K-block are added there. Their sum is then promoted: added to the total with rounding. */

#define PART_PRODUCTS (PARTS * (PARTS + 1) / 2)
#define PART_SCALE (PARTS > 1 ? 65536.0f : 1)

/* Product number i takes these parts of its two operands. */
FUNCTION int part_of_a(int i)
{
    return PARTS > 1 ? 0x010120 >> 4 * i & 3 : 0;
}

FUNCTION int part_of_b(int i)
{
    return PARTS > 1 ? 0x001102 >> 4 * i & 3 : 0;
}
