"""The edits to a site that the console may make."""

import base64
import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from secrets import token_bytes
from typing import Any, Literal

import numpy as np

from wideberth.core.errors import ChoiceError, FieldError, InputError, faults_of_field, suggest
from wideberth.perception.detect.detector import BUNDLED
from wideberth.runtime.handle import zone_names
from wideberth.runtime.messages import AcceptView
from wideberth.service.connecting import Typed, connect
from wideberth.service.operator import NotFoundError, Operator
from wideberth.site.camera import Camera
from wideberth.site.editing import Hidden, SiteRenames, renamed
from wideberth.site.filters import Emptied, without_camera, without_zones
from wideberth.site.reframing import reframed
from wideberth.site.rewrite import Patch
from wideberth.site.scene import WHOLE_PICTURE, is_same_shape, is_squeezed_from
from wideberth.site.schema import check_camera_name

SHAPE_KEYS = ("zones", "lines", "masks", "privacy_masks")
RULES_IN_METRES = ("distancing", "near_miss")
EDITABLE_KEYS = (
    *("frame_size", *SHAPE_KEYS, "ground", "ground_rectangle", *RULES_IN_METRES),
    *("model", "rotate", "squeezed", "time_zone", "blur_people", "tamper", "smallest_person_px", "offline_seconds"),
)
MAX_NAME_LENGTH = 100
SETUP_S = 900.0
SWITCHED_OFF_SETTING = "switched_off_rules"

Shapes = Literal["zones", "lines"]
OtherShape = Literal["squeezed", "stretch"]


class ChangedMeanwhileError(InputError):
    pass


def bundled_models() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.onnx"))


def settings_of(camera: Camera) -> dict[str, Any]:
    return camera.model_dump(mode="json", by_alias=True, include=set(EDITABLE_KEYS))


def revision_of(camera: Camera) -> str:
    return hashlib.sha256(json.dumps(settings_of(camera), sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Setup:
    """Each edit is judged against the site file as it is on the disk, with no other edit in between."""

    operator: Operator

    def add_camera(self, name: str, typed: Typed) -> str:
        """Gives its name, as trimmed."""
        service = self.operator.service
        self._free_camera_name(name)  # before the wait for its picture, too
        keys = connect(typed, service.site.folder).keys
        with service.editing():
            name = self._free_camera_name(name)
            self._edit({"cameras": {name: keys}})
            # With no zone yet it watches the whole picture, and would sound the sirens while one is drawn.
            self.operator.disarm(name, None, SETUP_S)
        self.operator.log("edited", name, reason="the camera was added")
        return name

    def set_source(self, name: str, typed: Typed, other_shape: OtherShape | None = None) -> None:
        service = self.operator.service
        connected = connect(typed, service.site.folder, self.operator.camera(name).spec.camera)
        with service.editing():
            camera, keys, size_px = self.operator.camera(name).spec.camera, connected.keys, connected.size_px
            drawn_px, is_stretched = self._drawn_px(name), False
            if drawn_px and len(reframed(camera, drawn_px, drawn_px)) > 1:
                keys["frame_size"] = list(drawn_px)
                if size_px and not (is_same_shape(size_px, drawn_px) or is_squeezed_from(drawn_px, size_px)):
                    keys |= _fitted(camera, drawn_px, size_px, other_shape)
                    is_stretched = other_shape == "stretch"
            elif camera.frame_size:
                keys.setdefault("frame_size", None)
            self._edit({"cameras": {name: keys}})
            if is_stretched and camera.ground_plane():
                service.mark_suspect(name, True)
        self.operator.log("edited", name, reason="its source was changed")

    def change_camera(
        self,
        name: str,
        patch: Patch,
        renames: Mapping[str, Mapping[str, str]] | None = None,
        *,
        new_name: str | None = None,
        revision: str | None = None,
        emptied: Emptied | None = None,
    ) -> str:
        """`renames` is like {"zones": {"old": "new"}}, and comes before the patch. Gives the camera's name.

        Without `renames`, a patch that removes a zone or a line, and adds one with the same corners, renames it.
        """
        service = self.operator.service
        for key in set(patch) - set(EDITABLE_KEYS):
            raise InputError(f"`{key}` cannot be changed here; {suggest(key, EDITABLE_KEYS)}")
        with service.editing():
            camera = self.operator.camera(name).spec.camera
            if revision not in (None, revision_of(camera)):
                raise ChangedMeanwhileError("the camera has been changed since these settings were read")
            if "model" in patch and not {camera.model, str(patch["model"] or "person")} <= set(bundled_models()):
                raise FieldError("a model of your own names a file to load, so it cannot be changed here", ["model"])
            is_renamed = new_name is not None and name not in (new_name, new_name.strip())
            new_name = self._free_camera_name(new_name or "") if is_renamed else name
            patch, renames = _with_clean_names(camera, patch, renames)
            said = [f"'{old}' is now '{new}'" for names in renames.values() for old, new in names.items()]
            said += [f"the camera '{name}' is now '{new_name}'"] * is_renamed
            said += [key.replace("_", " ") for key in patch]
            if not said:
                return name
            patch = self._with_whole_picture(name, self._with_shapes_turned(name, patch))
            gone = {zone for zone, keys in _entries(patch, "zones").items() if keys is None}
            whole = {"cameras": {new_name: patch}} if patch else {}
            whole |= without_zones(service.site, name, gone, renames.get("zones", {}), emptied)
            self._edit(whole, SiteRenames({name: new_name} if is_renamed else {}, shapes={name: renames}))
            self._note_switched_off(name, new_name, camera)
            if self.operator.camera(new_name).spec.camera.rotate != camera.rotate:
                self.operator.camera(new_name).send(AcceptView())  # or it would be taken for tampering
        self.operator.log("edited", new_name, reason=", ".join(said))
        if patch.get("ground") and new_name in service.suspect and "rotate" not in patch:
            self.operator.confirm_view(new_name)
        return new_name

    def switched_off(self, name: str) -> dict[str, Any]:
        """The settings that its rules in metres had when they were switched off, each with its `frame_size`."""
        return dict(self.operator.service.store.setting(SWITCHED_OFF_SETTING, {}).get(name, {}))

    def rename_shape(self, camera: str, key: Shapes, name: str, new: str) -> None:
        shapes = getattr(self.operator.camera(camera).spec.camera, key)
        if name not in shapes:
            raise NotFoundError(f"camera '{camera}' has no {key[:-1]} '{name}'; {suggest(name, shapes)}")
        self.change_camera(camera, {}, {key: {name: _free_name(new, shapes, key[:-1])}})

    def remove_camera(self, name: str, emptied: Emptied | None = None) -> None:
        with self.operator.service.editing():
            camera = self.operator.camera(name).spec.camera
            self._edit({"cameras": {name: None}} | without_camera(self.operator.service.site, name, emptied))
            self._note_switched_off(name, None, camera)
        self.operator.log("edited", name, reason="the camera was removed")

    def add_channel(self, name: str, way: str, url: str, keys: Patch) -> tuple[str, str | None]:
        """Gives its name, and a new webhook's secret, which is never shown again."""
        service = self.operator.service
        secret = f"whsec_{base64.b64encode(token_bytes(32)).decode()}" if way == "webhook" else None
        with service.editing():
            name = _free_name(name, service.site.notify, "channel")
            self._edit_channel(name, way, {way: Hidden(url.strip()), "secret": secret and Hidden(secret), **keys})
        self.operator.log("edited", reason=f"the channel '{name}' was added")
        return name, secret

    def change_channel(self, name: str, keys: Patch, url: str | None = None, new_name: str | None = None) -> None:
        """It keeps the events that it is owed, its secret, and every key that `keys` leaves out."""
        service = self.operator.service
        with service.editing():
            self.operator.check_channel(name)
            way, renames = service.site.notify[name].way, {}
            if new_name is not None and name not in (new_name, new_name.strip()):
                renames[name] = _free_name(new_name, service.site.notify, "channel")
            said = [f"is now '{new}'" for new in renames.values()] + ["was changed"] * bool(keys or url)
            keys = keys | ({way: Hidden(url.strip())} if url else {})
            self._edit_channel(renames.get(name, name), way, keys, SiteRenames(channels=renames))
        if said:
            self.operator.log("edited", reason=f"the channel '{name}' {' and '.join(said)}")

    def remove_channel(self, name: str) -> None:
        with self.operator.service.editing():
            self.operator.check_channel(name)
            self._edit({"notify": {name: None}})
        self.operator.log("edited", reason=f"the channel '{name}' was removed")

    def change_storage(self, keys: Patch) -> None:
        if keys:
            with self.operator.service.editing():
                self._edit({"storage": keys})
            self.operator.log("edited", reason=", ".join(f"{key} is now {value:g}" for key, value in keys.items()))

    def _edit(self, patch: Patch, renames: SiteRenames | None = None) -> None:
        """A fault in a camera or a channel is named by its own keys, since the user is not looking at the file."""
        try:
            self.operator.service.edit(patch, renames)
        except FieldError as error:
            keys = error.keys[2:]
            if str(error) == self.operator.service.site_fault:
                raise InputError(f"the site file must be put right first: {error}") from None
            if len(error.keys) < 2 or error.keys[1] not in patch.get(error.keys[0], ()):
                raise InputError(str(error) if error.keys else error.reason) from None
            raise FieldError(
                f"{'.'.join(keys)}: {error.reason}" if keys else error.reason, keys, error.reason
            ) from None

    def _edit_channel(self, name: str, way: str, keys: Patch, renames: SiteRenames | None = None) -> None:
        try:
            self._edit({"notify": {name: keys}} if keys else {}, renames)
        except FieldError as error:
            raise (FieldError(error.reason, ["url"]) if error.keys == (way,) else error) from None

    def _free_camera_name(self, name: str) -> str:
        name = _free_name(name, self.operator.service.site.cameras, "camera")
        with faults_of_field("name"):
            return check_camera_name(name)

    def _drawn_px(self, name: str) -> tuple[int, int] | None:
        handle = self.operator.camera(name)
        return handle.spec.camera.frame_size or handle.reading.size_px

    def _with_shapes_turned(self, name: str, patch: Patch) -> Patch:
        """Shapes turn with the picture, unless the patch has a `frame_size` and so sees to them itself."""
        camera, drawn_px, rotate = self.operator.camera(name).spec.camera, self._drawn_px(name), patch.get("rotate")
        if "rotate" not in patch or "frame_size" in patch or not drawn_px or rotate not in (None, 0, 90, 180, 270):
            return patch
        degrees = int(rotate or 0) - camera.rotate
        turned = reframed(camera, drawn_px, drawn_px[::-1] if degrees % 180 else drawn_px, degrees) if degrees else {}
        if turned.keys() & patch.keys():
            raise FieldError("change it by itself, or give `frame_size` and every shape as turned", ["rotate"])
        return turned | patch

    def _with_whole_picture(self, name: str, patch: Patch) -> Patch:
        """A camera with no rules alarms for its whole picture. A rule in metres must not end that unnoticed."""
        camera = self.operator.camera(name).spec.camera
        is_bare = not camera.zones and zone_names(camera) and not any(getattr(camera, key) for key in RULES_IN_METRES)
        is_switched_on = any(patch.get(key) not in (None, False) for key in RULES_IN_METRES)
        if not (is_bare and is_switched_on) or patch.get("zones") or patch.get("lines"):
            return patch
        match patch.get("frame_size") or self._drawn_px(name):
            case (width, height):
                corners = [[0, 0], [width, 0], [width, height], [0, height]]
                return patch | {"frame_size": [width, height], "zones": {WHOLE_PICTURE: {"polygon": corners}}}
        raise FieldError("give `frame_size` too, since the camera has sent no picture yet", ["frame_size"])

    def _note_switched_off(self, name: str, new_name: str | None, before: Camera) -> None:
        store, after = self.operator.service.store, self.operator.service.site.cameras.get(new_name or "")
        saved = store.setting(SWITCHED_OFF_SETTING, {})
        cameras, settings = dict(saved), settings_of(before)
        frame = {key: settings[key] for key in ("frame_size", "rotate")}
        rules = cameras.pop(name, {}) | {key: frame | {key: settings[key]} for key in RULES_IN_METRES if settings[key]}
        if after and (rules := {key: kept for key, kept in rules.items() if getattr(after, key) is None}):
            cameras[new_name] = rules
        if cameras != saved:
            store.set_setting(SWITCHED_OFF_SETTING, cameras)


def _fitted(camera: Camera, drawn_px: tuple[int, int], size_px: tuple[int, int], how: OtherShape | None) -> Patch:
    if how is None:
        raise ChoiceError(
            f"this picture is {size_px[0]}x{size_px[1]}, and the zones were drawn on {drawn_px[0]}x{drawn_px[1]}",
            "other_shape",
            {
                "stretch": "It is another view: stretch the shapes to it, and I will check each",
                "squeezed": "It is the same view from edge to edge, squeezed: keep the shapes",
            },
        )
    return {"squeezed": True} if how == "squeezed" else reframed(camera, drawn_px, size_px)


def _free_name(name: str, taken: Collection[str], noun: str, keys: tuple[str, ...] = ("name",)) -> str:
    """Trimmed. The site file takes more, since it must go on opening as it is."""
    name = name.strip()
    if not name.strip(". ") or not name.replace("\N{ZERO WIDTH NON-JOINER}", "").isprintable():
        raise FieldError(f"give the {noun} a name in letters or digits, on one line", keys)
    if len(name) > MAX_NAME_LENGTH:
        raise FieldError(f"a name can have at most {MAX_NAME_LENGTH} characters", keys)
    if "${" in name or ":/" in name:
        raise FieldError("a name cannot hold ${ or :/", keys)
    if name in taken:
        raise FieldError(f"there is already a {noun} called '{name}'", keys)
    return name


def _with_clean_names(
    camera: Camera, patch: Patch, stated: Mapping[str, Mapping[str, str]] | None
) -> tuple[Patch, dict[str, dict[str, str]]]:
    """The patch and the renames, with each new name trimmed."""
    patch, renames = dict(patch), {}
    for key in SHAPE_KEYS:
        old, noun = settings_of(camera)[key], key[:-1].replace("_", " ")
        changes: Patch = {}
        for name, keys in _entries(patch, key).items():
            changes[name if name in old or keys is None else _free_name(name, changes, noun, (key, name))] = keys
        names = {was: _free_name(new, old, noun, (key, new)) for was, new in (stated or {}).get(key, {}).items()}
        if stated is None and key in ("zones", "lines"):
            names = renamed(old, {name: keys for name, keys in (old | changes).items() if keys is not None}, _corners)
            changes = {name: keys for name, keys in changes.items() if name not in names}
        if isinstance(patch.get(key), dict):
            patch[key] = changes
        if names:
            renames[key] = names
    return patch, renames


def _entries(patch: Patch, key: str) -> Patch:
    return entries if isinstance(entries := patch.get(key), dict) else {}


def _corners(shape: Any) -> object:
    """Of a zone or a line, as it stands in a patch."""
    with suppress(TypeError, ValueError, AttributeError):
        return np.array(shape.get("polygon") or [shape.get("from"), shape.get("to")], float).tolist()
    return id(shape)
