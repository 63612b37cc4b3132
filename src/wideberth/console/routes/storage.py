from fastapi import APIRouter

from wideberth.console.context import Acting
from wideberth.service.setup import Setup
from wideberth.site.schema import Storage

router = APIRouter(prefix="/api/storage", tags=["storage"])


@router.get("")
def storage(operator: Acting) -> Storage:
    """Its keys as in the site file."""
    return operator.service.site.storage


@router.patch("", status_code=204)
def change_storage(keys: Storage, operator: Acting) -> None:
    """Keys that are left out stay as they are."""
    Setup(operator).change_storage(keys.model_dump(exclude_unset=True))
