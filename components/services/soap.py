"""zeep, over the step's own HTTP client."""

from datetime import date, datetime, time, tzinfo
from decimal import Decimal
from threading import Lock
from typing import TYPE_CHECKING, Any

import httpx
import zeep
from lxml import etree
from zeep.helpers import serialize_object
from zeep.wsdl import Document

from jobflow.api import Row, Step, StepFailed, did_you_mean

from .web import Web, checked_headers, final, origin, parse_url, refusal

if TYPE_CHECKING:
    from .web_service_client import WebServiceClient

_zeep: Any = zeep
_MISFITS = (zeep.exceptions.Error, TypeError, ValueError, LookupError)


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


class _Transport:
    """What zeep asks of a transport."""

    def __init__(self, step: "Step[WebServiceClient.Settings]") -> None:
        self._step = step
        self._web = Web(step)
        self.response: httpx.Response | None = None

    def load(self, url: str) -> bytes:
        settings, web = self._step.settings, self._web
        if _is_web(url):
            address = parse_url(url)
            is_own = _is_web(settings.wsdl_url) and origin(address) == origin(parse_url(settings.wsdl_url))
            headers = checked_headers(settings.headers if is_own else {})
            return web.fetch(web.request("GET", address, headers=headers), logs_in=is_own)
        if _is_web(settings.wsdl_url):
            raise final(f"The WSDL imports {url!r}, but one from the web may not read files.")
        with self._step.files.locate(url).open_read() as stream:
            return stream.read()

    def post_xml(self, address: str, envelope: Any, headers: dict[str, str]) -> httpx.Response:
        step, web = self._step, self._web
        content = etree.tostring(envelope, xml_declaration=True, encoding="utf-8")
        merged = checked_headers(headers, step.settings.headers)
        request = web.request("POST", parse_url(address), acts=True, headers=merged, content=content)
        with web.exchange(request) as streamed:
            body = web.read(streamed)
        kept = {
            name: streamed.headers[name]
            for name in ("Content-Type", "Retry-After")
            if name in streamed.headers
        }
        self.response = httpx.Response(streamed.status_code, headers=kept, content=body, request=request)
        step.result |= {"statusCode": streamed.status_code, "responseXml": self.response.text}
        return self.response


class _Description:
    """A WSDL, read once for a run."""

    def __init__(self) -> None:
        self._guard = Lock()
        self._document: Any = None

    def read(self, step: "Step[WebServiceClient.Settings]", transport: Any) -> Any:
        url = step.settings.wsdl_url
        with self._guard:
            try:
                where = url if _is_web(url) else str(step.files.locate(url).local_path or url)
                self._document = self._document or Document(where, transport, settings=_zeep.Settings())
            except _MISFITS as error:
                raise final(f"The WSDL {url} cannot be used: {error}") from error
            return self._document

    def close(self) -> None:
        pass


def _find_port(document: Any, name: str) -> tuple[Any, str]:
    *path, operation = name.rpartition("}")[2].split("#")
    known: list[str] = []
    for service in document.services.values():
        for port in service.ports.values():
            if isinstance(port.binding, _zeep.wsdl.bindings.soap.SoapBinding):
                if operation in port.binding.all() and path == [service.name, port.name][2 - len(path) :]:
                    return port, operation
                known += [
                    f"{service.name}#{port.name}#{each}" if path else each for each in port.binding.all()
                ]
    hint = did_you_mean("#".join([*path, operation]), known) or f"It has: {', '.join(dict.fromkeys(known))}."
    raise final(f'The WSDL has no operation "{name}".', hint)


def _variant(value: Any, zone: tzinfo) -> Any:
    match value:
        case dict():
            return {name: _variant(item, zone) for name, item in value.items()}
        case datetime():
            return value if value.tzinfo else value.replace(tzinfo=zone)
        case date():
            return datetime.combine(value, time(), zone)
        case None | str() | bytes() | int() | float() | Decimal():
            return value
    if etree.iselement(value):
        return etree.tostring(value, encoding="unicode")
    return [_variant(item, zone) for item in value] if hasattr(value, "__iter__") else str(value)


def call(step: "Step[WebServiceClient.Settings]") -> Row:
    settings, transport = step.settings, _Transport(step)
    document = step.resource((_Description, settings.wsdl_url), _Description).read(step, transport)
    port, operation = _find_port(document, settings.operation_name)
    client = _zeep.Client(document, transport=transport)
    options = port.binding_options | ({"address": settings.endpoint_url} if settings.endpoint_url else {})
    arguments = settings.arguments | step.mapped["arguments"]
    arguments |= {"_soapheaders": settings.soap_headers} if settings.soap_headers else {}
    try:
        answer = port.binding.send(client, options, operation, (), arguments)
    except _MISFITS as error:
        raise _failure(step, transport.response, error) from error
    return {"response": _variant(serialize_object(answer, dict), step.zone)}  # type: ignore[no-untyped-call]


def _failure(step: Step[Any], response: httpx.Response | None, error: Exception) -> StepFailed:
    if response is None:
        return final(f'The arguments do not fit "{step.settings.operation_name}": {error}')
    if isinstance(error, zeep.exceptions.Fault) and error.code:
        step.may_have_acted = False
        code, result = str(error.code), {"faultCode": error.code, "faultString": error.message}
        is_callers = code.rpartition(":")[2].startswith(("Client", "Sender"))
        return StepFailed(
            f"The service gave the fault {code}: {error.message}", result=result, is_final=is_callers
        )
    if not response.is_success:
        return refusal(response, step.mask(response.text))
    return final(f"The service's answer cannot be read: {step.mask(str(error))[:500]}")
