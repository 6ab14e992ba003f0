"""The method of `Rules` that scores their recommendations."""

from rulealg.algebra.recommendation_scores import score_recommendations
from rulealg.algebra.table import PatternTable
from rulealg.data.backend import DatabaseProtocol
from rulealg.measures.base import Measure
lazy from rulealg.collections.result_table import ResultTable


class RecommendationMethods:
    """A mixin of `Rules`."""

    table: PatternTable

    def evaluate_recommendations(
        self, db: DatabaseProtocol, k: int = 10, seed: int | None = 0, *, by: Measure | str = "confidence"
    ) -> ResultTable:
        """Hide one random item of each basket, and score how well `recommend` finds it, beside the best-sellers.

        A basket is tested if it has at least two items. The hidden one is from a column of the rules' heads, and is
        never a negation, a missing value or a group of a taxonomy. A recommendation is a hit if the basket had it only
        before the hiding: the hidden item, or a group of it. The best-sellers are the most frequent items that the
        basket lacks, counted on `db` after the hiding.

        Parameters
        ----------
        db : Database
            The baskets, which should be others than those that were mined. Their weights count.
        k : int, default 10
            The maximum number of recommendations for a basket.
        seed : int or None, default 0
            Determines the hidden items. With None they differ in each call.
        by : Measure or str, default "confidence"
            The measure that orders the rules, as in `recommend`.

        Returns
        -------
        ResultTable
            A row for each ``recommender``, "rules" and then "best_sellers". ``baskets`` is the number tested,
            ``hit_rate`` the fraction with a hit, and ``reciprocal_rank`` the mean of 1 / rank of the first hit, or of 0
            without one. ``coverage`` is the fraction of the items of `db` that were recommended at least once, and
            ``basket_coverage`` the fraction of the baskets that got a recommendation.

        Raises
        ------
        InvalidValue
            If no basket can be tested, `db` is not in memory, or the rules were mined with `cluster_by`.

        Examples
        --------
        >>> db = ra.Database.from_baskets([["bread", "milk"], ["jam", "tea"]] * 10)
        >>> db.rules(min_count=1).evaluate_recommendations(db, k=1)["hit_rate"].tolist()[0]
        1.0
        """
        return ResultTable(score_recommendations(self.table, db, k, by, seed))
