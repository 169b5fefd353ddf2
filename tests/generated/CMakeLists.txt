set(run ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${PROJECT_BINARY_DIR}/bin/sonde)

function(generated_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 1900
                       ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
endfunction()

generated_test(generated.begin runtime ${run} --count 300)
foreach(hook uprobe tracepoint syscall)
  generated_test(generated.${hook} runtime ${run} --hook ${hook} --seed 1000 --count 50)
endforeach()

# Three runs have 312 histories, and 24 runs have every format in every kind of run: see settings.py.
generated_test(generated.histories runtime ${run} --histories --count 2496 --jobs 3)

set(seed 0)
foreach(kernel 6.1 6.12)
  set(guest ${PROJECT_SOURCE_DIR}/scripts/guest ${kernel} --build ${PROJECT_BINARY_DIR} --quick --)
  generated_test(guest.${kernel}.histories guest ${guest} ${run} --histories --seed ${seed} --count 312)
  generated_test(guest.${kernel}.programs guest ${guest} ${run} --hook syscall --seed ${seed} --count 10)
  math(EXPR seed "${seed} + 312")
endforeach()
