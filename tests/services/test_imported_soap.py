from tests.importers.clover import edges, job, metadata, node, run, tag

from .test_soap import ENVELOPES, TOLD, WSDL


def test_an_imported_call_sends_its_fields_and_maps_the_response(project, web):
    envelope = f'<e:Envelope xmlns:e="{ENVELOPES["soap"]}"><e:Body>{TOLD}</e:Body></e:Envelope>'
    project.write("weather.wsdl", WSDL.format(version="soap", address=web.on("/soap", (200, envelope))))
    project.write("in.txt", "Brno\n")
    call = node(
        "CALL",
        "WEB_SERVICE_CLIENT",
        wsdlURL="weather.wsdl",
        operationName="{urn:w}Weather#P#Forecast",
        requestStructure='<w:Ask xmlns:w="urn:w"><w:city>Near $city</w:city></w:Ask>',
        responseMapping=tag("Mappings", tag("Mapping", element="w:degrees", outPort=0)),
    )
    job(
        project,
        metadata("In", "city"),
        metadata("Out", "degrees:integer"),
        node("R", "DATA_READER", fileURL="in.txt"),
        call,
        node("W", "DATA_WRITER", fileURL="out.txt"),
        edges("R > CALL In, CALL > W Out"),
    )
    run(project)
    assert b">Near Brno<" in web.requests[-1].body
    assert project.lines("out.txt") == ["7", "9"]
