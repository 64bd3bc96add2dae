find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

foreach(name image network safetensors)
    add_executable(test_examples_${name} ${name}.c)
    target_include_directories(test_examples_${name} PRIVATE "${CMOCKA_INCLUDE_DIR}")
    target_link_libraries(test_examples_${name} PRIVATE resnet50_objects "${CMOCKA_LIBRARY}")
endforeach()

add_test(NAME examples_image COMMAND test_examples_image)
add_test(NAME examples_safetensors COMMAND test_examples_safetensors)

# Each device is a process of its own, because the library reads its list of drivers once.
set(devices cpu)
if(TARGET anydnn)
    list(APPEND devices cuda opencl opencl-cpu)
endif()
foreach(device IN LISTS devices)
    add_test(NAME examples_network_${device} COMMAND test_examples_network ${device})
    set_tests_properties(examples_network_${device} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

if(TARGET anydnn)
    add_executable(test_examples_text text.c)
    target_include_directories(test_examples_text PRIVATE "${CMOCKA_INCLUDE_DIR}")
    target_link_libraries(test_examples_text PRIVATE text_objects "${CMOCKA_LIBRARY}")
    add_test(NAME examples_text COMMAND test_examples_text)
    add_test(NAME examples_composed_attention
             COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/composed_attention.sh" $<TARGET_FILE:embed>
                     $<TARGET_FILE:embed_composed>)

    add_test(NAME examples_custom_activation COMMAND custom_activation)
    set_tests_properties(examples_custom_activation PROPERTIES
        ENVIRONMENT ANYDNN_DEVICES=cuda,opencl,opencl-cpu SKIP_REGULAR_EXPRESSION "no GPU engine")
endif()

add_test(NAME examples_train COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/train.sh" $<TARGET_FILE:train>)
if(MPI_FOUND AND TARGET anydnn)
    add_test(NAME examples_train_mpi
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/train.sh" $<TARGET_FILE:train> "${MPIEXEC_EXECUTABLE}")
    set_tests_properties(examples_train_mpi PROPERTIES SKIP_RETURN_CODE 77)
endif()
set_tests_properties(examples_train PROPERTIES SKIP_RETURN_CODE 77)

function(add_refusal name message)
    add_test(NAME examples_refuses_${name} COMMAND classify ${ARGN})
    set_tests_properties(examples_refuses_${name} PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

set(photo "${CMAKE_CURRENT_SOURCE_DIR}/../../examples/classify/espresso.jpg")
add_refusal(batch "--batch is \"-1\", not a whole number" --batch -1 ${photo})
add_refusal(overfull_batch "2 photographs do not fit a batch of 1" --batch 1 ${photo} ${photo})
add_refusal(device "the device \"tpu\" is none of" --seed 1 --device TPU ${photo})
add_refusal(index "there is no device CPU:7" --seed 1 --device CPU:7 ${photo})
add_refusal(model "there is no absent/model.safetensors" --device cpu --model absent ${photo})
add_refusal(raw "bytes, but a raw image has 602112" --seed 1 --raw ${photo})
