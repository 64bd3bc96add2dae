/* The whole of ResNet-50, with seeded weights, on the device that the command line names. */

#include "classify/resnet50.h"
#include "common/device.h"
#include "harness.h"

#include <math.h>
#include <stdio.h>

enum { EXIT_SKIPPED = 77, SAMPLE_STEP = 111 };

/* Every 111th logit of transformers' ResNetForImageClassification in f32, given the weights of seed
 * 1 and the input below. */
static const float expected[] = {0.98952f,  0.61799f, -0.89127f, 0.69547f, -0.12490f,
                                 -0.89792f, 0.30974f, 0.16784f,  1.22166f, 0.22793f};

static device tested;

static void matches_transformers(void **state)
{
    (void)state;
    static float image[RESNET50_IMAGE_VALUES];
    for (int i = 0; i < RESNET50_IMAGE_VALUES; i++)
        image[i] = 2 * sin(0.01 * i);

    resnet50 *network = resnet50_create(tested.engine, 1, tested.fastest_type, NULL, 1);
    float logits[RESNET50_CLASSES] = {0}, probabilities[RESNET50_CLASSES] = {0};
    assert_done(network && resnet50_set_input(network, tested.stream, image) &&
                resnet50_run(network, tested.stream) &&
                resnet50_read_logits(network, tested.stream, logits) &&
                resnet50_read_probabilities(network, tested.stream, probabilities));
    resnet50_destroy(network);

    const float tolerance = tested.fastest_type == dnnl_f32 ? 1e-4f : 2e-2f;
    for (int i = 0; i < COUNT(expected); i++)
        if (!(fabsf(logits[i * SAMPLE_STEP] - expected[i]) < tolerance))
            fail_msg("logit %d is %f, not %f", i * SAMPLE_STEP, logits[i * SAMPLE_STEP],
                     expected[i]);

    double total = 0;
    for (int i = 0; i < RESNET50_CLASSES; i++)
        total += expf(logits[i]);
    for (int i = 0; i < RESNET50_CLASSES; i++)
        assert_true(fabs(probabilities[i] * total / expf(logits[i]) - 1) < 1e-4);
}

static void names_what_it_cannot_build(void **state)
{
    (void)state;
    assert_refused(resnet50_create(tested.engine, 0, dnnl_f32, NULL, 1), "the batch is 0");
    assert_refused(resnet50_create(tested.engine, 1, dnnl_s8, NULL, 1), "not f32, f16 or bf16");
    assert_refused(resnet50_create(tested.engine, 1, dnnl_f32, "absent", 1), "cannot open absent");
}

int main(int count, char **words)
{
    if (!device_open(&tested, count > 1 ? words[1] : "best")) {
        puts(failure_message());
        return strstr(failure_message(), "there is no device") ? EXIT_SKIPPED : 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_transformers),
        cmocka_unit_test(names_what_it_cannot_build),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    device_close(&tested);
    return failures;
}
