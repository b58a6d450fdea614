"""What the host code takes for granted of Metal, against Apple's own metal-cpp headers."""

import functools
import re
import zipfile

import pytest

from support.command import BUILD, ROOT

WHEELS = sorted((BUILD / "apple").glob("*.whl"))
API = (ROOT / "src/backends/metal/api.h").read_text()
STRUCTS = {"Size": "Size", "SystemVersion": "OperatingSystemVersion"}

pytestmark = pytest.mark.skipif(not WHEELS, reason="`make test-metal` fetches Apple's headers")


@functools.cache
def headers() -> str:
    with zipfile.ZipFile(WHEELS[-1]) as wheel:
        names = [name for name in wheel.namelist() if re.search(r"/metal_cpp/.*\.hpp$", name)]
        return "".join(wheel.read(name).decode() for name in names)


def as_ours(apple_type: str) -> str:
    """The type that api.h should have in its place."""
    if "^" in apple_type:
        return "void*"  # A block.
    name = re.sub(r"\b(const|class|MTL::|NS::)\s*", "", apple_type).strip()
    if name.endswith("*"):
        return name if name in ("void*", "char*") else "Id*" if name.endswith("**") else "Id"
    enum = re.search(rf"_(?:ENUM|OPTIONS)\((?:NS::)?(\w+), {name}\)", headers())
    others = {theirs: ours for ours, theirs in STRUCTS.items()} | {"CFTimeInterval": "double"}
    return enum[1] if enum else others.get(name, name)


@functools.cache
def apple_methods() -> dict[tuple[str, str], tuple[str, str]]:
    """The result and the parameters, by class and selector."""
    selectors = dict(re.findall(r'_PRIVATE_DEF_SEL\((\w+),\s*"([\w:]+)"\)', headers()))
    method = r"_INLINE (.+?) (\w+::\w+)(?:<.*?>)?::\w+\((.*)\)(?: const)?\n{\n.*_SEL\((\w+)\)"
    return {
        (owner.replace("Referencing", "Object"), selectors[selector]): (result, parameters)
        for result, owner, parameters, selector in re.findall(method, headers())
        if selector in selectors
    }


def objections_to_messages(api: str) -> list[str]:
    objections = []
    for owner, section in re.findall(r"// (\w+::\w+)\n(.*?)(?=// \w+::|};\n\n///)", api, re.S):
        for result, listed, selector in re.findall(r'<(.+?)\((.*)\)> \w+{\s*"(.*)"', section):
            if (owner, selector) not in apple_methods():
                objections.append(f"{owner} has no {selector}")
                continue
            their_result, parameters = apple_methods()[owner, selector]
            named = re.sub(r"\(\^.*\)", "^ block", parameters).split(", ")[: selector.count(":")]
            theirs = [
                as_ours(each) for each in [their_result, *(p.rsplit(" ", 1)[0] for p in named)]
            ]
            ours = [each.removeprefix("const ") for each in [result, *listed.split(", ")] if each]
            if ours != theirs:
                objections.append(f"{selector} has the types {theirs}")
    return objections


def test_every_message_has_its_class_and_types() -> None:
    assert objections_to_messages(API) == []
    all_unknown = re.sub(r'({\s*")', r"\1x", API)
    assert len(objections_to_messages(all_unknown)) == API.count("Message<")


def test_a_wrong_type_is_noticed() -> None:
    wrong = API.replace("<bool(Integer)>", "<bool(UInteger)>").replace("<double()>", "<float()>")
    assert len(objections_to_messages(wrong)) == 3


def test_every_constant_has_its_value() -> None:
    constants = re.findall(r"inline constexpr \w+ \w+ = (\d+); +// (\w+)", API)
    assert len(constants) == API.count("inline constexpr")
    for value, name in constants:
        ((base, shift),) = re.findall(rf"\b{name} = (\d+)(?: << (\d+))?,", headers())
        assert int(value) == int(base) << int(shift or 0), name


def test_every_class_and_function_exists() -> None:
    classes = re.findall(r'class_named\("(\w+)"\)', API)
    assert classes
    for name in classes:
        assert f"_PRIVATE_DEF_CLS({name});" in headers()
    (function,) = re.findall(r'"(MTL\w+)"', (ROOT / "src/backends/metal/objc.cpp").read_text())
    assert re.search(rf'extern "C" NS::Array\* +{function}\(\);', headers())


@pytest.mark.parametrize(("ours", "theirs"), STRUCTS.items())
def test_every_struct_has_its_members(ours: str, theirs: str) -> None:
    def member_types(name: str, text: str) -> list[str]:
        (body,) = re.findall(rf"\nstruct {name}\s*{{(.*?)\n}}", text, re.S)
        return re.findall(r"(\w+) +\w+(?: = \d)?;", body)

    assert member_types(ours, API) == member_types(theirs, headers()) != []
