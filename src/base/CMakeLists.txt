gprd_layer(base)
target_link_libraries(gprd_base PUBLIC m Threads::Threads)
