from typing import Any

from pydantic import Field

from jobflow.api import Action, Check, Record, Row, Slot, Step, Url, import_extra

from .web import WebSettings


class WebServiceClient(Action):
    """Call an operation of a SOAP 1.1 or 1.2 service."""

    class Settings(WebSettings):
        wsdl_url: Url = Field(description="The service's WSDL: an HTTP URL or a file.")
        operation_name: str = Field(
            description="The operation, alone or as `{namespace}Service#Port#Operation`."
        )
        arguments: dict[str, Any] = Field({}, description="Its arguments. `$out.arguments` adds to them.")
        soap_headers: dict[str, Any] = Field({}, description="The SOAP headers that the WSDL declares.")
        endpoint_url: Url | None = Field(None, description="The address to call, if not the WSDL's.")

    result = Record.of(
        response="variant",
        responseXml="string",
        statusCode="integer",
        faultCode="string",
        faultString="string",
    )

    def arguments(self, check: Check[Settings]) -> list[Slot]:
        return [Slot(Record(), "arguments", open=True)]

    def work(self, step: Step[Settings]) -> Row:
        import_extra("zeep", "soap")
        from .soap import call

        return call(step)
