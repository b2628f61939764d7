// The start of every program. The build defines PATH_TENSOR, PATH_PORTABLE and PATH_CPU as 0 or 1.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define KERNEL(size) __kernel __attribute__((reqd_work_group_size(size, 1, 1))) void
#define ITEM ((int)get_local_id(0))
