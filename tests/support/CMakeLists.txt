add_library(sonde_test_support STATIC fake_btf.cpp fake_host.cpp)
target_include_directories(sonde_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sonde_test_support PUBLIC sonde_host)
