import pytest

from tests.runtime.parts import SEEN, keep

ENVELOPES = {
    "soap": "http://schemas.xmlsoap.org/soap/envelope/",
    "soap12": "http://www.w3.org/2003/05/soap-envelope",
}
FAULTS = {
    "soap": "<e:Fault><faultcode>e:Client</faultcode><faultstring>No such city</faultstring></e:Fault>",
    "soap12": "<e:Fault><e:Code><e:Value>e:Sender</e:Value></e:Code><e:Reason><e:Text>No such city</e:Text></e:Reason></e:Fault>",
}
WSDL = """<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/{version}/"
  xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:w" targetNamespace="urn:w">
<types><x:schema targetNamespace="urn:w" elementFormDefault="qualified">
<x:element name="Ask"><x:complexType><x:sequence><x:element name="city" type="x:string"/></x:sequence></x:complexType></x:element>
<x:element name="Told"><x:complexType><x:sequence><x:element name="degrees" type="x:int" maxOccurs="9"/>
<x:element name="day" type="x:date"/></x:sequence></x:complexType></x:element></x:schema></types>
<message name="in"><part name="p" element="t:Ask"/></message><message name="out"><part name="p" element="t:Told"/></message>
<portType name="T"><operation name="Forecast"><input message="t:in"/><output message="t:out"/></operation></portType>
<binding name="B" type="t:T"><s:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>
<operation name="Forecast"><s:operation soapAction="urn:f"/><input><s:body use="literal"/></input><output><s:body use="literal"/></output></operation></binding>
<service name="Weather"><port name="P" binding="t:B"><s:address location="{address}"/></port></service></definitions>"""
TOLD = '<Told xmlns="urn:w"><degrees>7</degrees><degrees>9</degrees><day>2024-06-01</day></Told>'


def job(project, web, version, body, status=200, prologue="", port="out", expression="1", **settings):
    envelope = f'{prologue}<e:Envelope xmlns:e="{ENVELOPES[version]}"><e:Body>{body}</e:Body></e:Envelope>'
    wsdl = WSDL.format(version=version, address=web.on("/soap", (status, envelope)))
    project.write("weather.wsdl", wsdl)
    call = {
        "type": "WebServiceClient",
        "wsdlURL": web.on("/wsdl", (200, wsdl)),
        "operationName": "Forecast",
        "inputMapping": '$out.arguments.city = "A<B";',
    }
    project.job({"call": call | settings, "keep": keep(expression)}, f"call:{port} > keep", dictionary=SEEN)


@pytest.mark.parametrize("version", ENVELOPES)
def test_a_call_gives_a_variant_and_the_xml(project, web, version):
    job(project, web, version, TOLD, expression='toString($in.0.response["degrees"][1]) + $in.0.responseXml')
    assert project.succeed()["seen"][0].startswith("9<e:Envelope")
    assert b">A&lt;B<" in web.requests[-1].body
    assert ENVELOPES[version].encode() in web.requests[-1].body


@pytest.mark.parametrize("version", ENVELOPES)
def test_a_fault_fails_the_step(project, web, version):
    settings = {"wsdlURL": "weather.wsdl", "operationName": "{urn:w}Weather#P#Forecast", "retry": {}}
    job(
        project,
        web,
        version,
        FAULTS[version],
        500,
        port="error",
        expression="$in.0.faultCode + $in.0.faultString",
        **settings,
    )
    assert project.succeed()["seen"][0] in ("e:ClientNo such city", "e:SenderNo such city")
    assert len(web.requests) == 1


def test_mistakes_are_named(project, web):
    job(project, web, "soap", TOLD, operationName="Forcast")
    assert 'Did you mean "Forecast"?' in project.fail()
    job(project, web, "soap", TOLD, arguments={"town": "x"})
    assert "arguments do not fit" in project.fail()
    job(project, web, "soap", TOLD, wsdlURL=web.on("/page", (200, "not xml")))
    assert "cannot be used" in project.fail()


def test_external_entities_are_not_read(project, web):
    prologue = f'<!DOCTYPE e [<!ENTITY x SYSTEM "{web.url("/entity")}">]>'
    job(project, web, "soap", TOLD.replace("7", "&x;"), prologue=prologue)
    assert "cannot be read" in project.fail()
    assert [each.path for each in web.requests] == ["/wsdl", "/soap"]
