import json
import socket

import pytest

import testbed
from testbed.formats.files import Decoding
from testbed.formats.thesauri import read_thesaurus

TABLE = """
# A comment, with a comma
car\tUF\tautomobile
motor car\tUSE\tcar
car\tNT\ttaxi\t0.8
taxi\tUF\tcab
minicab\tBT\ttaxi\t0.5
car\tBT\tvehicle
car\tRT\troad\t0.2
road\tRT\tvehicle\t1
hot dog\tUSE\tsausage
dog\tBT\tanimal
cranes (birds)\tBT\tanimal
point of view\tUF\topinion
technology\tUF\tIT
"""
TEXTS = ["red car", "red automobile", "red motor car", "red taxi", "red road", "red sausage", "blue cab", "red motor"]


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("thesaurus")
    index = testbed.build(folder / "index", [{"docno": text.replace(" ", "-"), "text": text} for text in TEXTS])

    def ask(query, parameters="", table=TABLE, **settings):
        (folder / "table").write_text(table)
        thesaurus = f"{folder / 'table'}:{parameters}" if parameters else folder / "table"
        return index.search(query, thesaurus=thesaurus, **settings)

    return ask


@pytest.mark.parametrize(
    ("query", "parameters", "expanded"),
    [
        ("cars", "", '=car =automobil ="motor car" =cab^0.8 =taxi^0.8 =vehicl^0.5 =road^0.2'),
        ("automobile^2", "relations=UF", '=automobil^2 =car^2 ="motor car"^2'),
        ("automobile", "relations=USE", "=automobil =car"),
        ("car", "relations=NT,depth=2", "=car =taxi^0.8 =minicab^0.4"),
        ("car", "relations=NT,RT,depth=2,cutoff=0.4", "=car =taxi^0.8 =minicab^0.4"),
        ("car", "relations=BT+RT,depth=1000000,bt=0.9", "=car =road^0.9 =vehicl^0.9"),
        ("car", "depth=0", "=car"),
        ("taxi", "relations=broader", "=taxi =car^0.8"),
        ("hot dogs", "", "=hot =dog =sausag"),
        ("hot, dogs", "", "=hot =dog =anim^0.5"),
        ('"hot dog"', "", '="hot dog" =sausag'),
        ("a point of view", "", "=point =view =opinion"),
        ("crane technology", "", "=crane =anim^0.5 =technolog"),
        ('"car" =taxi "red car" cab*', "", '=car =taxi ="red car" cab*'),
        ("text:taxi", "relations=UF", "text:=taxi text:=cab"),
        ("red PRE/1 taxi", "relations=UF", "(=red PRE/1 SYN(=taxi =cab))"),
    ],
)
def test_expansion(ask, query, parameters, expanded):
    assert ask(query, parameters).query == expanded


@pytest.mark.parametrize(
    ("query", "docnos"),
    [
        ("red AND automobile", "red-automobile red-car red-motor-car red-road red-taxi"),
        ("red NOT automobile", "red-motor red-road red-sausage red-taxi"),
        ("red AND hot dog", "red-sausage"),
        ('red AND "hot dog"', "red-sausage"),
        ('red AND "automobile"', "red-automobile"),
        ("ATLEAST/2(blue taxi sausage)", "blue-cab"),
    ],
)
def test_a_selection_is_expanded_too(ask, query, docnos):
    assert sorted(hit.docno for hit in ask(query)) == docnos.split()


def test_plain_text_is_expanded_once_whatever_pairs_are_added(ask):
    assert ask('"hot dog"', syntax=False, phrases=True).query == '=hot =dog ="hot dog" =sausag'


def test_a_cycle_of_heavy_links_does_not_grow(ask):
    assert ask("x1", "depth=50", "x1\tNT\tx2\t2\nx2\tNT\tx3\t2\nx3\tNT\tx1\t2").query == "=x1 =x2^2 =x3^2"


@pytest.mark.parametrize(
    ("parameters", "table", "message"),
    [
        ("relations=XT", TABLE, "no 'XT'"),
        ("depth=1.5", TABLE, "whole number"),
        ("deep=1", TABLE, "no parameter 'deep'"),
        ("", "car\tUF\tauto\ncar\tXT\ttaxi", "table:2: cannot read"),
        ("", "car\tUF\tauto\theavy", "table:1: a link's weight"),
        ("", "car\tUF\t", "table:1: cannot read"),
        ("", "car\tUF\tauto\n\tNT\ttaxi", "table:2: cannot read"),
        ("", "car\tUF\t0.5", "table:1: cannot read"),
        ("", 'car,UF,"motor\ncar,1', "table:1: .*Close each quoted cell.*table:quoting=none"),
        ("", "# nothing", "no links"),
        ("", "".join(f"car\tNT\tx{number}\n" for number in range(10_001)), "more than 10,000 terms"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes(ask, parameters, table, message):
    with pytest.raises(testbed.UserError, match=message):
        ask("car", parameters, table)


SKOS = "http://www.w3.org/2004/02/skos/core#"
RDF_XML = f"""<?xml version="1.0"?><!DOCTYPE rdf:RDF [<!ENTITY skos "{SKOS}"> %s]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:skos="&skos;">
<skos:Concept rdf:about="urn:1"><skos:prefLabel>car</skos:prefLabel><skos:altLabel>motor car%s</skos:altLabel>
<skos:narrower><skos:Concept><skos:prefLabel>café</skos:prefLabel></skos:Concept></skos:narrower></skos:Concept>
</rdf:RDF>"""
CONCEPT = {"s:prefLabel": "car", "s:altLabel": "motor car", "s:narrower": {"s:prefLabel": "café"}}
TURTLE = f"""# cars\n@prefix s: <{SKOS}> .
<urn:1> s:prefLabel "voiture"@fr, "car"@en-GB; s:altLabel "motor car"@en, "auto"@fr; s:narrower <urn:2>, <urn:3> .
<urn:2> s:prefLabel "café" ."""


def links_in(folder, text, **options):
    (folder / "file").write_text(text)
    return [link[:3] for link in read_thesaurus(folder / "file", Decoding(), **options)]


@pytest.mark.parametrize(
    "text",
    [
        "car\tUF\tmotor car\r\ncar\tSN\tA note\r\n\r\ncar\tnt\tcafé\t0.5\r\n",
        '\ufeffterm,relation,related term,weight\n"car", used for, "motor car",\ncar,Narrower Term,café,0.5',
        "My terms;;\nweight;source;target;type\n1;car;motor car;UF\n0,5;car;café;skos:narrower",
        "other,,relation,term\nmotor car,,UF,car\ncafé,,NT,car",
        "car\tmotor car\ncar\tcafé\tNT",
        "Term,UF,NT,SN\ncar,motor car,café,A note",
        "car UF motor car\ncar NT café 0.5",
        "car\n  SN  A note, which\n      goes on\n  UF  motor car\n  NT:\tcafé",
        RDF_XML % ("", ""),
        json.dumps({"@context": {"s": SKOS}} | CONCEPT),
        TURTLE,
    ],
)
def test_layouts(tmp_path, text):
    assert links_in(tmp_path, text) == [("car", "UF", "motor car"), ("car", "NT", "café")]


def test_skos_labels_are_of_one_language(tmp_path):
    assert links_in(tmp_path, TURTLE, language="fr") == [("voiture", "UF", "auto"), ("voiture", "NT", "café")]
    with pytest.raises(testbed.UserError, match="no labels in 'de'; it has en, fr"):
        links_in(tmp_path, TURTLE, language="de")
    with pytest.raises(testbed.UserError, match="cannot read it as turtle"):
        links_in(tmp_path, TURTLE[:-9])


def test_skos_reads_nothing_but_its_file(tmp_path, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    (other := tmp_path / "other").write_text(json.dumps({"@context": {"s": SKOS}}))
    assert links_in(tmp_path, RDF_XML % (f'<!ENTITY e SYSTEM "{other.as_uri()}">', "&e;"))[0][2] == "motor car"
    for context in (other.as_uri(), [{}, other.as_uri()], {"@import": other.as_uri()}):
        with pytest.raises(testbed.UserError, match="is not fetched"):
            links_in(tmp_path, json.dumps([{"@context": context} | CONCEPT]))
