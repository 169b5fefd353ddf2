add_test(NAME lint.layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.py)
set_tests_properties(lint.layers PROPERTIES LABELS unit)
