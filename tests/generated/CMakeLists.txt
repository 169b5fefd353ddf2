add_test(NAME generated COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${PROJECT_BINARY_DIR}/bin/sonde --count 300)
set_tests_properties(generated PROPERTIES LABELS runtime SKIP_RETURN_CODE 77 TIMEOUT 900
                     ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
