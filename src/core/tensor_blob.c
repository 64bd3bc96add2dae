/* Descriptors as bytes that may be stored. */
#include "core/blob.h"
#include "core/tensor.h"

#include <string.h>

enum { TENSOR_FORMAT = 1, BLOB_SIZE = BLOB_HEADER_SIZE + sizeof(tensor) };
_Static_assert(sizeof(tensor) == 624, "a change to the struct needs a new TENSOR_FORMAT");

status tensor_to_blob(const tensor *t, uint8_t *blob, size_t *size)
{
    /* As in oneDNN, a caller with a place for the bytes need not say again how large it is. */
    if (!blob) {
        *size = BLOB_SIZE;
        return dnnl_success;
    }
    memcpy(blob + BLOB_HEADER_SIZE, t, sizeof *t);
    blob_seal(blob, BLOB_SIZE, BLOB_TENSOR, (digest){TENSOR_FORMAT});
    return dnnl_success;
}

status tensor_from_blob(tensor *out, const uint8_t *blob)
{
    TRY(blob_check(blob, BLOB_SIZE, BLOB_TENSOR, (digest){TENSOR_FORMAT}));
    memcpy(out, blob + BLOB_HEADER_SIZE, sizeof *out);
    return dnnl_success;
}
