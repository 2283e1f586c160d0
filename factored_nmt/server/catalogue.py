"""The models and languages on offer, in the HAL form in which LINDAT lists its own."""

from collections.abc import Mapping
from typing import Any

from factored_nmt.errors import UserError
from factored_nmt.languages import language_code, language_name
from factored_nmt.records import Route
from factored_nmt.translator import Translator

MODELS, LANGUAGES = "/api/v2/models/", "/api/v2/languages/"
_QUERY = "{?src,tgt,domain}"


class Catalogue:
    def __init__(self, translators: Mapping[str, Translator]) -> None:
        self.translators = translators
        self._routes = [(name, route) for name, each in translators.items() for route in each.codec.factors.routes]
        directions = dict.fromkeys(route.direction for _, route in self._routes)
        self.languages = {
            language: {
                "name": language,
                "title": language_name(language),
                "_links": {
                    "self": {"href": LANGUAGES + language},
                    "translate": {"href": LANGUAGES.rstrip("/") + _QUERY, "templated": True},
                    "sources": [_link(source) for source, target in directions if target == language],
                    "targets": [_link(target) for source, target in directions if source == language],
                },
            }
            for language in sorted({language for direction in directions for language in direction})
        }
        self.models = {name: self._model(name, is_default=not number) for number, name in enumerate(translators)}

    def choose(
        self, model: str | None, source: str | None, target: str | None, domain: str | None
    ) -> tuple[Translator, Route]:
        """The first model that fits. Scripts for LINDAT name a model by its direction, so `en-de` names one too."""
        if model and model not in self.translators:
            if model not in {str(route.direction) for _, route in self._routes}:
                raise UserError(f"there is no model '{model}'; there are {', '.join(self.translators)}")
            source, target, model = source or model.split("-")[0], target or model.split("-")[1], None
        wanted = model, source and language_code(source), target and language_code(target)
        fitting = [
            (self.translators[name], route)
            for name, route in self._routes
            if all(not asked or asked == given for asked, given in zip(wanted, (name, *route.direction), strict=True))
        ]
        if not fitting:
            known = dict.fromkeys(str(route.direction) for name, route in self._routes if model in (None, name))
            raise UserError(
                f"cannot translate from {source or 'any'} to {target or 'any'}; there are {', '.join(known)}"
            )
        translator, route = next((each for each in fitting if domain in each[0].codec.factors.domains), fitting[0])
        return translator, route._replace(domain=translator.codec.factors.domain(domain or None, route.target))

    def listing(self, path: str) -> dict[str, Any]:
        items = self.models if path == MODELS else self.languages
        links = [{"href": path + name, "name": name, "title": each["title"]} for name, each in items.items()]
        return {"_links": {"self": {"href": path}, "item": links}, "_embedded": {"item": list(items.values())}}

    def _model(self, name: str, is_default: bool) -> dict[str, Any]:
        factors = self.translators[name].codec.factors
        supports = {
            source: list(dict.fromkeys(route.target for route in factors.routes if route.source == source))
            for source in factors.sources
        }
        return {
            "model": name,
            "title": f"{name} ({', '.join(map(language_name, factors.languages))})",
            "default": is_default,
            "supports": supports,
            "domains": factors.domains,
            "_links": {
                "self": {"href": MODELS + name},
                "translate": {"href": MODELS + name + _QUERY, "templated": True},
            },
        }


def _link(language: str) -> dict[str, str]:
    return {"href": LANGUAGES + language, "name": language, "title": language_name(language)}
