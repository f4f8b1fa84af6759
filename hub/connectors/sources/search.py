"""Searching what a reader may reach. Each hit is checked with its service before it is shown."""

from hub.connectors.convert.formats import is_convertible
from hub.connectors.sources import documents
from hub.connectors.sources.bundle import catch_up, document_ids, source_warnings
from hub.connectors.sources.index import Match, find_matches
from hub.connectors.sources.reach import Reach
from hub.connectors.sources.reading import Reading
from hub.errors import Invalid
from hub.protocol.sources import SearchHit, SearchQuery, SearchResults
from hub.protocol.wording import plural
from hub.store.tables.sources import Source
from hub.store.words import phrases, single_words, snippet

# Checking hits can change the index, and so the hits. This many looks settle it in practice.
MAX_ROUNDS = 5
MAX_DEPTH = 9000


async def search(reading: Reading, query: SearchQuery) -> SearchResults:
    return await _Search(reading, query).run()


class _Search:
    def __init__(self, reading: Reading, query: SearchQuery) -> None:
        self._reading = reading
        self._query = query
        self._start = int(query.cursor or 0)
        self._wanted = phrases(query.q)
        self._refused: set[str] = set()
        self._asked: list[str] = []
        self._last_round = False
        if not self._wanted:
            raise Invalid("Search for at least one word or number.", field="q")

    async def run(self) -> SearchResults:
        await catch_up(self._reading)
        found: SearchResults | list[str] = await self._reading.look_long(self._unsynced)
        rounds = 0
        while isinstance(found, list):
            await self._reading.check(found)
            self._asked += found
            rounds += 1
            self._last_round = rounds == MAX_ROUNDS
            found = await self._reading.look_long(self._look)
        await self._reading.commit(query=documents.clean_line(self._query.q))
        return found

    def _sources(self, reach: Reach) -> list[Source]:
        return [reach.source(self._query.source_id)] if self._query.source_id else reach.sources

    def _unsynced(self, reach: Reach) -> list[str]:
        """What no background sync keeps in the index: single items and Work Files."""
        sources = self._sources(reach)
        files = reach.files_of(sources[0]) if self._query.source_id else reach.files.values()
        return [
            *(source.document_id for source in sources if source.document_id),
            *(file.id for file in files if is_convertible(file.name)),
        ]

    def _look(self, reach: Reach) -> SearchResults | list[str]:
        """The results, or else the documents that must be checked before they can be given."""
        reading = self._reading
        for document_id in self._asked:
            if not reading.rule(reach, document_id)[1].served:
                self._refused.add(document_id)
        self._asked = []
        synced = [source for source in self._sources(reach) if source.collection_id]
        ids = {*self._unsynced(reach), *(i for each in synced for i in document_ids(reach, each))}
        matches, warnings = self._match(reach, list(ids - self._refused))
        page = matches[self._start : self._start + self._query.limit]
        unchecked = [each.document_id for each in page if not reading.is_checked(each.document_id)]
        if unchecked and not self._last_round:
            return unchecked

        hits = [hit for match in page if (hit := self._hit(reach, match))]
        warnings += [warning for each in synced for warning in source_warnings(reach, each)]
        if left_out := len(self._refused.union(unchecked)):
            warnings.append(f"Left out {plural(left_out, 'document')} that can't be served now.")
        end = self._start + self._query.limit
        if len(matches) > end > MAX_DEPTH:
            warnings.append("There are more hits than can be paged through. Add words.")
        cursor = str(end) if len(matches) > end and end <= MAX_DEPTH else None
        return SearchResults(items=hits, next=cursor, warnings=warnings)

    def _match(self, reach: Reach, ids: list[str]) -> tuple[list[Match], list[str]]:
        limit = self._start + self._query.limit + 1
        matches = find_matches(reach.db, ids, self._wanted, every=True, limit=limit)
        singles = single_words(self._wanted)
        if matches or singles == self._wanted[:1]:
            return matches, []
        matches = find_matches(reach.db, ids, singles, every=False, limit=limit)
        return matches, ["No section has all of the words; these have some."] if matches else []

    def _hit(self, reach: Reach, match: Match) -> SearchHit | None:
        if not self._reading.is_checked(match.document_id):
            return None
        document, ruling = self._reading.rule(reach, match.document_id)
        if not (document and ruling.served):
            return None
        section = documents.find_section(reach.db, document, match.section)
        assert section
        self._reading.note("search", document, ruling)
        return SearchHit(
            document_id=document.id,
            title=document.title,
            url=document.url,
            version=document.copy_version,
            sha256=document.sha256,
            section=match.section,
            heading=section.heading,
            snippet=snippet(section.body, self._wanted),
            warnings=ruling.warnings,
        )
