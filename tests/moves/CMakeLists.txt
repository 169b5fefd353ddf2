foreach(subject libc libstdc++ redis)
  add_test(NAME moves.${subject}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.py ${PROJECT_BINARY_DIR}/bin/sonde --subject ${subject} --size 1)
  set_tests_properties(moves.${subject} PROPERTIES LABELS runtime SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
