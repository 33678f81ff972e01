"""The files by which toolkits and torch are recognised, for versions that cannot be installed here."""

CUDA_HEADERS = ("cuda_runtime.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h")
HIP_SDK_PACKAGES = ("hip", "hipblas", "hipcub", "hipfft", "hiprand", "hipsolver", "hipsparse", "rocblas")


def nvcc_banner(version):
    release = version.rpartition(".")[0]
    return f"nvcc: NVIDIA (R) Cuda compiler driver\nCuda compilation tools, release {release}, V{version}\n"


def cuda_headers(*, max_gcc=14, first_refused_msc=1950):
    limits = (
        f"#if __GNUC__ > {max_gcc}\n\n#error -- unsupported GNU version!\n#endif\n"
        f"#if _MSC_VER < 1910 || _MSC_VER >= {first_refused_msc}\n\n"
        "#error -- unsupported Microsoft Visual Studio version!\n#endif\n"
    )
    return {"include/crt/host_config.h": limits, **{f"include/{name}": "" for name in CUDA_HEADERS}}


def linux_cuda(version, **limits):
    nvcc = f"#!/bin/sh\n[ \"$1\" = --version ] && printf '{nvcc_banner(version)}'\n"
    return {"bin/nvcc": nvcc, "bin/nvcc.profile": "", "lib/libcudart.so": "", **cuda_headers(**limits)}


def rocm(version, packages=HIP_SDK_PACKAGES):
    major, minor = version.split(".")[:2]
    return {
        "include/hip/hip_version.h": f"#define HIP_VERSION_MAJOR {major}\n"
        f"#define HIP_VERSION_MINOR {minor}\n",
        "include/hipblas/hipblas.h": "",
        "include/hipsparse/hipsparse.h": "",
        **{f"lib/cmake/{name}/{name}-config.cmake": "" for name in packages},
    }


def torch(version, *, cuda=None, hip=None):
    facts = f"__version__ = {version!r}\ncuda = {cuda!r}\nhip = {hip!r}\n"
    return {"torch/__init__.py": "raise ImportError('torch must not be imported')", "torch/version.py": facts}


def pytorch_source():
    """What PyTorch 2.6 asks of ROCm and CUDA."""
    packages = "".join(
        f"  find_package_and_print_version({name} REQUIRED)\n"
        for name in ("hip", "amd_comgr", "rocblas", "hipblas", "miopen")
    )
    return {
        "version.txt": "2.6.0a0\n",
        "setup.py": "",
        "cmake/public/LoadHIP.cmake": f"if(HIP_FOUND)\n{packages}  if(UNIX)\n"
        "    find_package_and_print_version(rccl)\n"
        "    find_package_and_print_version(hsa-runtime64 REQUIRED)\n  endif()\nendif()\n",
        "cmake/public/cuda.cmake": 'message(FATAL_ERROR "PyTorch requires CUDA 12.0 or above.")\n'
        "set_property(TARGET caffe2::cufft PROPERTY INTERFACE_LINK_LIBRARIES CUDA::cufft)\n",
    }
