"""tests/cpp/interface/caller.cc uses all that the public headers declare, as Clang sees it."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
CALLER = ROOT / "tests/cpp/interface/caller.cc"
FUNCTIONS = {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXConversionDecl"}
NAMED = FUNCTIONS | {"FieldDecl", "EnumConstantDecl", "VarDecl"}


def find_clang():
    # Debian's clang-tidy brings a compiler whose name ends in its version.
    versioned = [path for folder in os.get_exec_path() for path in Path(folder).glob("clang++-*")]
    return shutil.which("clang++") or max(versioned, default=None)


def namespaces(source):
    """The syntax trees of the namespaces foveal and foveal_caller."""
    clang = find_clang() or pytest.skip("needs clang++")
    dump = ["-fsyntax-only", "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=foveal"]
    command = [clang, "-std=c++20", f"-I{ROOT / 'include'}", *dump, "-xc++", "-"]
    run = subprocess.run(command, input=source, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    trees = json.loads("[" + re.sub(r"\n}\s*\n{", "\n},{", run.stdout) + "]")
    return [tree for tree in trees if tree["kind"] == "NamespaceDecl"]


def descendants(node):
    yield node
    for child in node.get("inner", ()):
        yield from descendants(child)


def declarations(scope, owner=""):
    """Each public declaration, with its class's name. A template's instances are among them."""
    is_public = scope.get("tagUsed") != "class"
    for node in scope.get("inner", ()):
        kind = node.get("kind", "")
        is_internal = node.get("isImplicit") or node.get("name") == "detail"
        if kind == "AccessSpecDecl":
            is_public = node["access"] == "public"
        elif is_internal or not (is_public or kind == "FriendDecl"):
            continue
        elif kind in NAMED:
            if not (kind == "CXXConstructorDecl" and node.get("explicitlyDefaulted")):
                yield owner, node
        elif kind.endswith("Decl"):
            is_type = "tagUsed" in node or kind == "EnumDecl"
            yield from declarations(node, node.get("name", owner) if is_type else owner)


def class_of(expression):
    written = expression["type"].get("desugaredQualType", expression["type"]["qualType"])
    return re.match(r"(?:const )?(?:foveal::)?(\w*)", written)[1]


def unused(source):
    trees = namespaces(source)
    declared = [pair for tree in trees if tree["name"] == "foveal" for pair in declarations(tree)]
    # Clang names what an expression refers to in three ways.
    ids, constructors, initialized = set(), set(), set()
    for node in descendants({"inner": [tree for tree in trees if tree["name"] != "foveal"]}):
        ids |= {node.get("referencedDecl", {}).get("id"), node.get("referencedMemberDecl")}
        if "ctorType" in node:
            constructors.add((class_of(node), node["ctorType"]["qualType"]))
        if node.get("kind") == "InitListExpr":
            # A field that is left out has no place in the source, or that of the closing brace.
            nowhere = (None, node["range"]["end"].get("offset"))
            for index, value in enumerate(node.get("inner", ())):
                if value["range"]["begin"].get("offset") not in nowhere:
                    initialized.add((class_of(node), index))

    names, used, fields = {}, set(), []
    for owner, node in declared:
        # An instance of a template has the template's place.
        place = (owner, node["name"].partition("<")[0], node["loc"].get("offset"))
        kind = node["type"]["qualType"].replace("foveal::", "")
        names.setdefault(place, f"{owner}::{place[1]}, {kind}".lstrip(":"))
        if node["id"] in ids or (owner, node["type"]["qualType"]) in constructors:
            used.add(place)
        if node["kind"] == "FieldDecl":
            if (owner, fields.count(owner)) in initialized:
                used.add(place)
            fields.append(owner)
    return sorted(name for place, name in names.items() if place not in used)


def test_the_caller_uses_every_public_declaration():
    # One of each kind that nothing uses shows that the search would find a real one.
    decoys = """
        namespace foveal {
        Tensor nms(int);
        enum class Decoy { kValue };
        struct Decoys { int given = 0; int left_out = 0; std::optional<int> also_left_out; };
        class Made { public: Made(int); Made(char); void method(); private: void hidden(); };
        }
        namespace foveal_caller { foveal::Decoys decoys{.given = 1}; foveal::Made made(1); }
    """
    assert unused(CALLER.read_text() + decoys) == [
        "Decoy::kValue, Decoy",
        "Decoys::also_left_out, std::optional<int>",
        "Decoys::left_out, int",
        "Made::Made, void (char)",
        "Made::method, void ()",
        "nms, Tensor (int)",
    ]
