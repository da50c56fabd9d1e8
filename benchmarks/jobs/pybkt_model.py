"""pyBKT's C++ build, with its five starts."""

from itertools import cycle

from pyBKT.models import Model, Roster

from benchmarks.jobs.harness import scores, serve, timed
from tests.models.bkt.record_pybkt import use_every_class


def renamed(log):
    log = log.assign(order_id=range(len(log)), skill_name=log["skill"].map("s{}x".format))
    return log.rename(columns={"student": "user_id"}).drop(columns="skill")


def job(train, test, roster=False, **variant):
    if set(variant) - {"forgets"}:
        use_every_class()
    train, test = renamed(train), renamed(test)

    def fit():
        model = Model(seed=0, num_fits=5)
        model.fit(data=train.copy(), **variant)
        return model

    seconds, model = timed(fit)
    if roster:
        skill, outcomes = train["skill_name"][0], cycle([0, 1, 1])
        class_list = Roster(students=[0], skills=skill, model=model)
        calls = range(1000)
        updates, _ = timed(
            lambda: [class_list.update_state(skill, 0, next(outcomes)) for _ in calls]
        )
        return {"update": updates / len(calls)}
    if "multipair" in variant:  # it refuses to predict a pair that training lacked
        return {"fit": seconds}
    predict, predicted = timed(lambda: model.predict(data=test.copy()))
    chances = predicted["correct_predictions"].fillna(0.5).clip(1e-7, 1 - 1e-7)
    return {"fit": seconds, "predict": predict, **scores(predicted["correct"], chances)}


if __name__ == "__main__":
    serve(job)
