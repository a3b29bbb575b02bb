"""The user's Keras model, trained as the built-in networks are."""

from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from showerproof.errors import InputError
from showerproof.models.algorithms.settings import Precision
from showerproof.models.taggers.base import UserTagger
from showerproof.models.taggers.network import NetworkTagger
from showerproof.user_code.execution import load_user_code, run_user_code

if TYPE_CHECKING:
    import keras

    from showerproof.models.algorithms.network import FittedNetwork
    from showerproof.models.algorithms.training_set import TrainingSet

__all__ = ["UserNetwork"]

_returned_variables: "WeakValueDictionary[int, keras.Variable]" = WeakValueDictionary()


class UserNetwork(NetworkTagger, UserTagger):
    """The model that `factory(shape, **options)` returns."""

    kind: str = "keras"
    precision: Precision = "float32"

    def build_model(self, shape: tuple[int, ...]) -> "keras.Model":
        """Return the user's model without its final sigmoid, if it has one."""
        import keras

        from showerproof.models.algorithms.external import remove_final_sigmoid

        factory = self.factory
        with run_user_code(factory):
            model = load_user_code(factory, is_fresh=True)(shape, **self.options)
        if not isinstance(model, keras.Model):
            raise InputError(f"{factory}: expected a Keras model, found {type(model).__name__}")
        if not isinstance(model, keras.Sequential | keras.Function):
            raise InputError(f"{factory}: use keras.Sequential or keras.Model(inputs, outputs)")
        for variable in model.variables:
            name = variable.path
            if variable.trainable and _returned_variables.get(id(variable)) is variable:
                raise InputError(
                    f"{factory}: its calls share the variable {name}, so each fit would "
                    "start from the weights of the last. Create or load the layers in the factory"
                )
        _returned_variables.update({id(variable): variable for variable in model.variables})
        returns_logit = remove_final_sigmoid(model)
        inputs = keras.Input(shape)
        with run_user_code(factory, traces_calls=False):
            logit = model(inputs)
        if not returns_logit or getattr(logit, "shape", ())[1:] != (1,):
            raise InputError(
                f"{factory}: the model must end in Dense(1), with a sigmoid or no activation"
            )
        return keras.Model(inputs, logit)

    def fit(self, training_set: "TrainingSet", seed: int) -> "FittedNetwork":
        from showerproof.models.algorithms.network import WeightsOnlyNetwork

        with run_user_code(self.factory, traces_calls=False):
            return WeightsOnlyNetwork(**vars(super().fit(training_set, seed)))

    def load(self, directory: Path) -> "FittedNetwork":
        from showerproof.models.algorithms.network import WeightsOnlyNetwork
        from showerproof.models.algorithms.scaler import Scaler

        scaler, weights = Scaler.load(directory), WeightsOnlyNetwork.read_weights(directory)
        return WeightsOnlyNetwork(self._describe_architecture(scaler.mean.shape), weights, scaler)
