"""The built-in `Player`, which searches the executable. It takes the first of these that it finds:

1. the executable's own `plan`, if that wins or is a new experiment
2. a win, or a test of a guess at the goal
3. a restart, and then one of those that is no mere experiment
4. a way to the best state that the search reached, if that is progress
5. an experiment, and failing that a restart and an experiment
6. a random action
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from . import plans
from .active_plan import ActivePlan
from .experience import Experience
from .exploration import find_experiment
from .impasses import Impasse, describe
from .misses import is_nearly_right
from .model import NO_STATE
from .options import Options
from .outlines import freeze
from .plugins import CurrentEpisode, PolicyPlugin
from .restarts import Restarts
from .search import Best, Nearness, SearchResult, find_goal, nearness, unwind

STEPS_PER_PAUSE = 2_000
"""A search that fails is not repeated for one action per this many of its steps."""
FIRST_BACKOFF = 10
"""Actions to wait after finding no experiment. It doubles each time."""
THOROUGH_SEARCHES = 2
"""How many searches in a frozen episode get the larger limits, and shorten their plans."""
_OWN_PLAN_WINS = "The executable's own plan wins in simulation."


class Planner:
    def __init__(
        self,
        experience: Experience,
        episode: CurrentEpisode,
        plugins: Sequence[PolicyPlugin],
        restarts: Restarts,
        *,
        has_won: bool,
    ) -> None:
        self._experience, self._model, self._episode = experience, experience.model, episode
        self._plugins, self._restarts = plugins, restarts
        self._state = experience.start(episode.start)
        self._active: ActivePlan | None = None
        self._impasse = Impasse(has_won=has_won)
        self._no_goal_in_reach = False
        """A search found no goal, and nothing unforeseen has happened since."""
        self._dead_ends: set[Hashable] = set()
        """The outlines of the states from which a search has failed."""
        self._cut_short = False
        """Whether a search or a plan has needed more actions than were left."""
        self._searches = 0
        self._failures = 0
        self._search_from = 0
        self._explore_from = 0
        self._backoff = FIRST_BACKOFF
        self._experiments: set[Hashable] = set()
        """Those of the executable's own that have been made."""
        self._records: dict[str, Nearness] = {}
        """For each aim, the nearest that a partial plan has set out for."""
        for step in episode.steps:
            self._record(*step)

    def decide(self, budget: int) -> dict[str, Any]:
        if self._active is None or len(self._active.plan) > budget:
            self._active = self._choose_plan(max(budget, 1))
        action, *rest = self._active.plan
        if (stuck := self._impasse.report()) and self._cut_short:
            stuck = stuck | {"needs": self._actions_needed()}
        return {
            "action": action,
            "mode": self._active.mode,
            "reason": self._active.reason,
            "plan": rest,
            "prediction": self.predict(action),
            "stuck": stuck,
        }

    def predict(self, action: Any) -> dict[str, Any]:
        return self._model.predict(self._state, action)[1]

    def observe(self, action: Any, observation: Any, outcome: str) -> bool:
        before, active, self._active = self._state, self._active, None
        foreseen = self._record(action, observation, outcome)
        nearly = foreseen or is_nearly_right(
            self._model.predict(before, action)[1], observation, outcome
        )
        self._no_goal_in_reach &= foreseen
        self._impasse.observe(surprised=not nearly)
        if active and nearly and active.plan.pop(0) == action:
            if active.plan and (foreseen or active.works(self._experience, self._state)):
                self._active = active
            elif active.mode == "try" and not active.plan:
                self._impasse.report_next_failure()
        return True

    def _record(self, action: Any, observation: Any, outcome: str) -> bool:
        self._restarts.observe(action, observation)
        self._state, foreseen = self._experience.record(self._state, action, observation, outcome)
        return foreseen

    def _options(self) -> Options:
        episode = self._episode
        seen = episode.steps[-1][1] if episode.steps else episode.start
        options = Options.at(self._model, episode.actions, seen, self._plugins)
        return options.without(self._restarts.actions())

    def _choose_plan(self, budget: int) -> ActivePlan:
        episode, options = self._episode, self._options()
        shuffled = options.shuffled(f"{episode.seed}:{len(episode.steps)}")
        if self._state is NO_STATE:
            return self._act_without_model(shuffled.usual)
        return (
            self._plan_to_goal(options, budget)
            or self._explore(shuffled, budget)
            or self._act_at_random(shuffled(self._state))
        )

    def _plan_to_goal(self, options: Options, budget: int) -> ActivePlan | None:
        now = len(self._episode.steps)
        if self._no_goal_in_reach or now < self._search_from:
            return None
        own, self._impasse.failure = self._own_plan(self._state, budget), None
        if own.get("wins"):
            return ActivePlan("plan", _OWN_PLAN_WINS, own["actions"])
        if own["actions"]:
            self._experiments.add(freeze(own["actions"]))
            return ActivePlan("try", "The executable's plan is an experiment.", own["actions"])
        found = self._search(self._state, options, budget)
        if active := _following(found) or self._plan_after_restart(options, budget):
            return active
        self._impasse.failure = describe(self._model, found, own["objection"], now)
        if plans.is_fault(own["objection"]) and not self._failures:
            self._impasse.report_next_failure()
        if found.best and (active := self._approach(found.best)):
            return active
        self._no_goal_in_reach = found.complete
        self._search_from = now + (found.steps // STEPS_PER_PAUSE << self._failures // 2)
        self._failures += 1
        return None

    def _own_plan(self, state: Any, budget: int) -> dict[str, Any]:
        """Return the forecast of the executable's plan. It has no actions if they are of no use."""
        if (planner := self._model.planner(state)) is None:
            return plans.refused("It has none.")
        own = plans.checked(self._model, state, self._episode.actions, planner)
        actions = own["actions"]
        if own.get("objection"):
            return plans.refused(own["objection"])
        if len(actions) > budget:
            self._cut_short = True
            return plans.refused(f"Its {len(actions)} actions are over the {budget} left.")
        if own.get("wins") and not ActivePlan("plan", "", actions).works(self._experience, state):
            return plans.refused("It wins only by a step that has really gone otherwise.")
        if not own.get("wins") and freeze(actions) in self._experiments:
            return plans.refused(f"It does not win, and has been tried. {own['forecast']}")
        return own

    def _search(self, state: Any, options: Options, budget: int) -> SearchResult:
        thorough = not self._episode.learning and self._searches < THOROUGH_SEARCHES
        found = find_goal(self._experience, state, options, budget, thorough=thorough)
        self._searches += 1
        self._cut_short |= found.cut_short
        if not found.plan:
            self._dead_ends.add(self._model.outline(state))
        return found

    def _actions_needed(self) -> int | None:
        """Return the length of the plan that it would follow, if it had actions to spare."""
        if self._state is NO_STATE:
            return None
        options, spare = self._options(), plans.LONGEST_PLAN
        restarted = ((1, opening) for _, opening in self._openings(spare))
        for restarts, state in ((0, self._state), *restarted):
            if (own := self._own_plan(state, spare)).get("wins"):
                return restarts + len(own["actions"])
            if plan := find_goal(self._experience, state, options, spare, thorough=False).plan:
                return restarts + len(plan)
        return None

    def _plan_after_restart(self, options: Options, budget: int) -> ActivePlan | None:
        for restart, opening in self._openings(budget):
            if self._model.outline(opening) in self._dead_ends:
                continue
            if (own := self._own_plan(opening, budget - 1)).get("wins"):
                return ActivePlan("plan", _OWN_PLAN_WINS, [restart, *own["actions"]])
            if active := _following(self._search(opening, options, budget - 1)):
                active.plan.insert(0, restart)
                return active
        return None

    def _openings(self, budget: int) -> Iterator[tuple[Any, Any]]:
        """Yield each restart that would change the state, and the state that it leads to."""
        outline = self._model.outline(self._state)
        for restart in self._restarts.actions() if budget > 1 else ():
            opening, _ = self._experience.step(self._state, outline, restart)
            if opening is not NO_STATE and self._model.outline(opening) != outline:
                yield restart, opening

    def _approach(self, best: Best) -> ActivePlan | None:
        """Head for the best state found, if it is nearer than now and than any earlier target."""
        if best.aim is None:
            return None
        here = nearness(self._model, self._state, best.aim)
        if best.nearness >= min(here, self._records.get(best.aim, here)):
            return None
        self._records[best.aim] = best.nearness
        reason = "No win is in sight, so go as near to one as the search came."
        return ActivePlan("approach", reason, unwind(best.trail))

    def _explore(self, options: Options, budget: int) -> ActivePlan | None:
        now = len(self._episode.steps)
        if now < self._explore_from:
            return None
        restarted = (([restart], opening) for restart, opening in self._openings(budget))
        for first, state in (([], self._state), *restarted):
            if found := find_experiment(self._experience, state, options, budget - len(first)):
                reason = f"No win is in sight, so try action {found.plan[-1]} {found.description}."
                return ActivePlan("explore", reason, [*first, *found.plan])
        self._explore_from = now + self._backoff
        self._backoff *= 2
        return None

    def _act_at_random(self, actions: list[Any]) -> ActivePlan:
        restarts = self._restarts.actions()
        if restarts and all(self._model.step(self._state, a)[1] == "lost" for a in actions):
            return ActivePlan("random", "Every other action loses, so restart.", restarts[:1])
        return ActivePlan("random", "No win and nothing untried is within reach.", actions[:1])

    def _act_without_model(self, actions: list[Any]) -> ActivePlan:
        """Act with no model of the present state."""
        episode = self._episode
        if episode.learning:
            seen = [episode.start, *(observation for _, observation, _ in episode.steps)]
            taken = [action for action, _, _ in episode.steps]
            tried = {freeze(a) for a, at in zip(taken, seen, strict=False) if at == seen[-1]}
            for action in actions:
                if freeze(action) not in tried:
                    return ActivePlan("explore", f"Action {action} is untried here.", [action])
        return ActivePlan("random", "The rulebook says nothing about this.", actions[:1])


def _following(found: SearchResult) -> ActivePlan | None:
    if not found.plan:
        return None
    if found.guess:
        return ActivePlan("guess", f"Testing a guess at the goal: {found.guess}.", found.plan)
    return ActivePlan("plan", "The rulebook predicts that this plan wins.", found.plan)
