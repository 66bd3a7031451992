"""Tickets in the town's 311 system."""

from pydantic import BaseModel, Field

from roadwatch.api.request import Request
from roadwatch.api.routing import OPERATOR, Query, Routes
from roadwatch.service import tickets
from roadwatch.service.tickets import Decision, State, Ticket
from roadwatch.sites import SiteId

routes = Routes()


class TicketQuery(Query):
    state: State | None = None
    site: SiteId | None = None
    after: int = Field(0, ge=0, le=2**53, description="The last id of the page before")
    limit: int = Field(500, ge=1, le=1000)


class TicketList(BaseModel):
    tickets: list[Ticket]
    next: str | None


@routes.get("/v1/tickets", callers=OPERATOR)
def list_tickets(request: Request, query: TicketQuery) -> TicketList:
    """What has been filed with the 311 system, or waits to be. Oldest first."""
    page = tickets.list_tickets(request.town, query.state, query.site, query.after, query.limit)
    return TicketList(tickets=page, next=request.next_url(page, query.limit, "after"))


@routes.post("/v1/tickets/{ticket_id}/decision", callers=OPERATOR)
def decide_ticket(request: Request, ticket_id: SiteId, body: Decision) -> Ticket:
    """File a ticket (again), link it to a request that exists, or drop it."""
    return tickets.decide(request.town, request.caller.name, ticket_id, body)
