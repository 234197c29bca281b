"""This CPU as LLVM sees it, and the loading of object code into the process."""

import os
from functools import cache
from typing import Any

import llvmlite.binding as llvm


@cache
def describe() -> tuple[str, str, str]:
    """The target triple, CPU name and CPU features that code is compiled for."""
    triple = llvm.get_process_triple()
    if name := os.environ.get("QUANTIZE_CPU"):
        return triple, name, ""
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the name then implies them
        features = ""
    return triple, llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    """A code generator for this CPU."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = describe()
    target = llvm.Target.from_triple(triple)
    # What LLVM's in-process linker needs on each architecture.
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(cpu, features, opt=2, reloc=relocation, jit=True)


@cache
def engine() -> Any:
    """The linker that holds every loaded kernel."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def load(code: bytes, symbol: str) -> int:
    """Link an object into this process, and return the address of its function `symbol`."""
    linker = engine()
    linker.add_object_file(llvm.ObjectFileRef.from_data(code))
    linker.finalize_object()
    return int(linker.get_function_address(symbol))
