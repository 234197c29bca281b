"""This CPU as LLVM sees it: generating machine code for it, and linking that into the process."""

import os
import re
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from quantize.jit.loader import BARE, OBJECT, takes_bare_code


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


def target_machine(*, bare: bool = False) -> Any:
    """A code generator for this CPU."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = describe()
    target = llvm.Target.from_triple(triple)
    if bare:
        return target.create_target_machine(cpu, features, reloc="pic", codemodel="small")
    # What LLVM's in-process linker needs on each architecture.
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(cpu, features, reloc=relocation, jit=True)


def _bare_code(module: Any) -> bytes | None:
    """The one function of a module with its constants behind it, if it refers to nothing else."""
    if sum(not function.is_declaration for function in module.functions) > 1:
        return None
    generator = target_machine(bare=True)
    # Within one section, the assembler can work out every distance itself.
    assembly = re.sub(r"\.section\s+\.rodata.*", ".text 1", generator.emit_assembly(module.clone()))
    escaped = "".join(f"\\{byte:02x}" for byte in assembly.encode())
    llvm.initialize_native_asmparser()
    assembled = generator.emit_object(llvm.parse_assembly(f'module asm "{escaped}"'))
    sections = {
        part.name(): part.data()
        for part in llvm.ObjectFileRef.from_data(assembled).sections()
        if part.size()
    }
    return None if b".rela.text" in sections else bytes(sections[b".text"])


def generate(module: Any) -> bytes:
    """Machine code in the form that `loader.load` takes."""
    if takes_bare_code() and (code := _bare_code(module)):
        return BARE + code
    return OBJECT + bytes(target_machine().emit_object(module))


@cache
def _linker() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


def link(code: bytes, symbol: str) -> int:
    """Link an object into this process, and return the address of its function `symbol`."""
    linker = _linker()
    linker.add_object_file(llvm.ObjectFileRef.from_data(code))
    linker.finalize_object()
    return int(linker.get_function_address(symbol))
