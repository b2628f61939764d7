/* Telling a device that lacks memory from one that has failed. */
#include "cl/internal.h"

bool opencl_ok(cl_int status, const char *call, struct error *err) {
    if (status == CL_SUCCESS)
        return true;
    if (status == CL_OUT_OF_HOST_MEMORY || status == CL_MEM_OBJECT_ALLOCATION_FAILURE)
        return fail(err, ERROR_BUSY, "out_of_memory", NULL, "the OpenCL driver is out of memory in %s", call);
    return fail(err, ERROR_DEVICE, "device_fault", NULL, "%s failed with OpenCL error %d", call, status);
}

bool device_works(struct dev_run *run) {
    static const cl_uint sent = 0x600dc0de;
    const struct dev_device *device = run->device;
    cl_uint received = 0;
    cl_int status = clFinish(device->queue);
    if (status == CL_SUCCESS)
        status =
            clEnqueueWriteBuffer(device->queue, device->probe, CL_TRUE, 0, sizeof sent, &sent, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        status = clEnqueueReadBuffer(device->queue, device->probe, CL_TRUE, 0, sizeof received, &received, 0,
                                     NULL, NULL);
    return (status == CL_SUCCESS && received == sent) ||
           fail(&run->error, ERROR_DEVICE, "device_fault", NULL,
                "the device has stopped answering, with OpenCL error %d", status);
}

/* CL_OUT_OF_RESOURCES can mean that memory is short, and also that an earlier kernel has crashed. */
bool enqueue_ok(struct dev_run *run, cl_int status, const char *call) {
    if (status != CL_OUT_OF_RESOURCES)
        return opencl_ok(status, call, &run->error);
    return device_works(run) &&
           fail(&run->error, ERROR_BUSY, "out_of_memory", NULL, "the device is out of resources in %s", call);
}
