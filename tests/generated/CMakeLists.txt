foreach(hook begin uprobe tracepoint syscall)
  set(range --seed 1000 --count 50)
  if(hook STREQUAL begin)
    set(range --count 300)
  endif()
  add_test(NAME generated.${hook}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${PROJECT_BINARY_DIR}/bin/sonde --hook ${hook} ${range})
  set_tests_properties(generated.${hook} PROPERTIES LABELS runtime SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
endforeach()
