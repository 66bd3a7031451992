"""Declares routes. A function's annotations say what it takes and gives.

    @routes.post("/v1/sites/{site_id}/notes", callers=OPERATOR)
    def add_note(request: Request, site_id: SiteId, query: NoteQuery, body: Note) -> Site: ...

The same annotations check each request and make the OpenAPI document.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, get_type_hints
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError

from roadwatch.api.request import Reply, Request
from roadwatch.errors import NotFound, describe, invalid

# "public" is a caller with no key, let in only where the town has made confirmed sites public.
Callers = frozenset[Literal["anyone", "public", "device", "operator"]]
ANYONE: Callers = frozenset({"anyone"})
DEVICE: Callers = frozenset({"device"})
OPERATOR: Callers = frozenset({"operator"})
KEY_HOLDERS: Callers = DEVICE | OPERATOR
SITE_READERS: Callers = KEY_HOLDERS | {"public"}

MAX_PAGE = 5000  # of sites, well inside Lambda's 6 MB

PageSize = Annotated[
    int,
    Field(ge=1, description=f"A larger value than {MAX_PAGE} is taken as {MAX_PAGE}"),
    AfterValidator(lambda size: min(size, MAX_PAGE)),
]


class Query(BaseModel, extra="forbid", defer_build=True):
    """Base of query strings: a misspelt filter is refused, not ignored."""


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    function: Callable[..., Any]
    callers: Callers
    status: int = 200
    content_type: str = "application/json"
    token_in_query: bool = False  # for an app that cannot set a header
    # For the document alone, where the function reads the body itself or returns a `Reply`.
    takes: Any = None
    gives: Any = None

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def arguments(self) -> dict[str, TypeAdapter[Any]]:
        names = [name for name in self.hints if name not in ("request", "return")]
        return {name: TypeAdapter(self.hints[name]) for name in names}

    def answer(self, request: Request, path_parts: dict[str, str]) -> Reply:
        given = {name: self._argument(name, request, path_parts) for name in self.arguments}
        result = self.function(request, **given)
        if result is None:
            return Reply(b"", status=204)
        return (
            result
            if isinstance(result, Reply)
            else Reply.of(result, self.content_type, self.status)
        )

    def _argument(self, name: str, request: Request, path_parts: dict[str, str]) -> Any:
        check = self.arguments[name].validate_python
        try:
            if name in path_parts:
                return check(unquote(path_parts[name]))
            return check(request.json() if name == "body" else request.parameters)
        except ValidationError as error:
            if name in path_parts:
                raise NotFound(f"{name}: {describe(error.errors()[0])}") from None
            raise invalid(error) from None


class Routes(list[Route]):
    def route[Function: Callable[..., Any]](
        self, method: str, path: str, *, callers: Callers, **options: Any
    ) -> Callable[[Function], Function]:
        """`callers` has no default, so that no route is left open by oversight."""

        def register(function: Function) -> Function:
            self.append(Route(method, path, function, callers, **options))
            return function

        return register

    def get[Function: Callable[..., Any]](
        self, path: str, **options: Any
    ) -> Callable[[Function], Function]:
        return self.route("GET", path, **options)

    def post[Function: Callable[..., Any]](
        self, path: str, **options: Any
    ) -> Callable[[Function], Function]:
        return self.route("POST", path, **options)

    def patch[Function: Callable[..., Any]](
        self, path: str, **options: Any
    ) -> Callable[[Function], Function]:
        return self.route("PATCH", path, **options)

    def delete[Function: Callable[..., Any]](
        self, path: str, **options: Any
    ) -> Callable[[Function], Function]:
        return self.route("DELETE", path, **options)
