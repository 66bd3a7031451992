"""Keys, invites and devices."""

from typing import Annotated

from pydantic import BaseModel, Field

from roadwatch.api.request import Request
from roadwatch.api.routing import DEVICE, KEY_HOLDERS, OPERATOR, PageSize, Query, Routes
from roadwatch.service import access, devices
from roadwatch.service.access import Invite, Key, Name, NewInvite, NewKey, Role
from roadwatch.service.devices import Device, DeviceChange

routes = Routes()

RowId = Annotated[int, Field(ge=0, lt=2**31)]


class Identity(BaseModel):
    role: Role
    name: str


class KeyRequest(BaseModel, extra="forbid"):
    name: Name


class InviteRequest(BaseModel, extra="forbid"):
    label: Name | None = Field(None, description="The default label of the phones that join")
    days: float = Field(access.INVITE_DAYS, gt=0, le=3650)


class KeyList(BaseModel):
    keys: list[Key]


class InviteList(BaseModel):
    invites: list[Invite]


class DeviceQuery(Query):
    after: RowId = Field(0, description="The last id of the page before")
    limit: PageSize = 1000


class DeviceList(BaseModel):
    devices: list[Device]
    next: str | None


@routes.get("/v1/me", callers=KEY_HOLDERS)
def who_am_i(request: Request) -> Identity:
    """Whose key this is."""
    return Identity(role=request.caller.role, name=request.caller.name)


@routes.delete("/v1/me/data", callers=DEVICE)
def forget_me(request: Request) -> None:
    """Delete all that this device has sent."""
    devices.forget_device(request.town, request.caller.name)


@routes.post("/v1/keys", callers=OPERATOR, status=201)
def add_key(request: Request, body: KeyRequest) -> NewKey:
    """Make an operator key. It is shown only this once."""
    return access.add_key(request.town, body.name)


@routes.get("/v1/keys", callers=OPERATOR)
def list_keys(request: Request) -> KeyList:
    """The operator keys, by name."""
    return KeyList(keys=access.list_keys(request.town))


@routes.delete("/v1/keys/{name}", callers=OPERATOR)
def revoke_key(request: Request, name: Name) -> None:
    """Revoke an operator key."""
    access.revoke_key(request.town, name)


@routes.post("/v1/invites", callers=OPERATOR, status=201)
def add_invite(request: Request, body: InviteRequest) -> NewInvite:
    """Make an invite, good for any number of phones until it expires."""
    return access.add_invite(request.town, body.label, body.days)


@routes.get("/v1/invites", callers=OPERATOR)
def list_invites(request: Request) -> InviteList:
    """The invites, without their codes."""
    return InviteList(invites=access.list_invites(request.town))


@routes.delete("/v1/invites/{invite_id}", callers=OPERATOR)
def revoke_invite(request: Request, invite_id: RowId) -> None:
    """Revoke an invite. Phones that have joined keep their tokens."""
    access.revoke_invite(request.town, invite_id)


@routes.get("/v1/devices", callers=OPERATOR)
def list_devices(request: Request, query: DeviceQuery) -> DeviceList:
    """The devices, oldest first."""
    page = devices.list_devices(request.town, query.after, query.limit)
    return DeviceList(devices=page, next=request.next_url(page, query.limit, "after"))


@routes.patch("/v1/devices/{name}", callers=OPERATOR)
def change_device(request: Request, name: Name, body: DeviceChange) -> Device:
    """Label, revoke or distrust a device, or undo that."""
    return devices.change_device(request.town, name, body)


@routes.delete("/v1/devices/{name}/data", callers=OPERATOR)
def forget_device(request: Request, name: Name) -> None:
    """Delete all that a device has sent."""
    devices.forget_device(request.town, name)
