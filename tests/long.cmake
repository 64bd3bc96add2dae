# What `make test` leaves to .ci/run, so that it ends within five minutes on two cores.

# These compile many kernels, at about a second each on PoCL. They run on every card, and on PoCL
# only if ANYDNN_TEST_SCALE or ANYDNN_DEVICES asks for it.
foreach(name attention_extremes cases exact_arithmetic extreme_terms extreme_values
             finite_differences gaps long_reductions long_sums normalization_cases quantization)
    set_property(TEST ${name}_gpu APPEND PROPERTY ENVIRONMENT IS_SLOW_ON_POCL=1)
    set_property(TEST ${name}_gpu APPEND PROPERTY LABELS many_kernels)
    # Without its optimiser PoCL compiles a third faster, but two of these then run far longer.
    if(NOT name MATCHES "attention_extremes|long_sums")
        set_property(TEST ${name}_gpu APPEND PROPERTY ENVIRONMENT POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)
    endif()
endforeach()

# These repeat another test: with more problems, on the mock of CUDA or under an older instruction set.
set_property(TEST engines_gpu_1 APPEND PROPERTY LABELS long)
set_property(TEST engines_gpu_1 APPEND PROPERTY ENVIRONMENT POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)
set_property(TEST cuda_on_mock_sm_80 small_stack_cuda_mock PROPERTY LABELS long)
if(TEST engines_cpu_avx2)
    set_property(TEST engines_cpu_avx2 engines_cpu_sse41 cpu_paths_avx2 cpu_paths_sse41
                 PROPERTY LABELS long)
endif()

# With no earlier run to go by, ctest would start these late, and leave a core idle at the end.
set_property(TEST engines_cpu cuda_on_mock hard_problems_cpu safety_faults PROPERTY COST 2)
